import { onlyRow, type Sql } from './database';

export interface ProductFields {
  name: string;
  priceCents: number;
  stock: number;
  categoryId: number;
}

export interface Product extends ProductFields {
  id: number;
}

export interface ProductRange {
  categoryId: number | null;
  limit: number;
  offset?: number;
  afterId?: number;
}

export const PRODUCT_COLUMNS = 'id, name, price_cents AS "priceCents", stock, category_id AS "categoryId"';

export async function findProducts(sql: Sql, ids: readonly number[]): Promise<Product[]> {
  const { rows } = await sql.query<Product>(`SELECT ${PRODUCT_COLUMNS} FROM products WHERE id = ANY($1)`, [
    ids,
  ]);
  return rows;
}

/** In pages, so that no step blocks the process for long however many there are. */
export async function* allProductIds(sql: Sql): AsyncIterable<number> {
  for (let last: number | undefined = 0; last !== undefined;) {
    const query = 'SELECT id FROM products WHERE id > $1 ORDER BY id LIMIT 5000';
    const ids: number[] = (await sql.query<{ id: number }>(query, [last])).rows.map(({ id }) => id);
    yield* ids;
    last = ids.at(-1);
  }
}

export async function listProducts(sql: Sql, range: ProductRange): Promise<Product[]> {
  const { rows } = await sql.query<Product>(
    `SELECT ${PRODUCT_COLUMNS} FROM products
     WHERE ($1::int IS NULL OR category_id = $1) AND id > $2
     ORDER BY id LIMIT $3 OFFSET $4`,
    [range.categoryId, range.afterId ?? 0, range.limit, range.offset ?? 0],
  );
  return rows;
}

export async function countProducts(sql: Sql, categoryId: number | null): Promise<number> {
  const result = await sql.query<{ count: number }>(
    'SELECT count(*)::int AS count FROM products WHERE $1::int IS NULL OR category_id = $1',
    [categoryId],
  );
  return onlyRow(result).count;
}

export async function listBestSellers(sql: Sql): Promise<Product[]> {
  const { rows } = await sql.query<Product>(
    `SELECT ${PRODUCT_COLUMNS} FROM products
     JOIN (SELECT product_id, sum(quantity) AS sold FROM orders WHERE status <> 'CLOSED' GROUP BY product_id)
       AS sales ON product_id = id
     ORDER BY sold DESC, id LIMIT 10`,
  );
  return rows;
}

export async function insertProduct(sql: Sql, fields: ProductFields): Promise<Product> {
  return onlyRow(
    await sql.query<Product>(
      `INSERT INTO products (name, price_cents, stock, category_id) VALUES ($1, $2, $3, $4)
       RETURNING ${PRODUCT_COLUMNS}`,
      [fields.name, fields.priceCents, fields.stock, fields.categoryId],
    ),
  );
}

export async function updateProduct(
  sql: Sql,
  id: number,
  changes: Partial<ProductFields>,
): Promise<Product | undefined> {
  const { rows } = await sql.query<Product>(
    `UPDATE products
     SET name = coalesce($2, name), price_cents = coalesce($3, price_cents),
         stock = coalesce($4, stock), category_id = coalesce($5, category_id)
     WHERE id = $1 RETURNING ${PRODUCT_COLUMNS}`,
    [id, changes.name, changes.priceCents, changes.stock, changes.categoryId],
  );
  return rows[0];
}

/**
 * Deducts from the stock that the caller read under the product's lock. A holder that stalled and lost its lock is
 * refused: by the fence if a later holder has written, and by the stock if anything else has changed it.
 */
export async function deductStock(
  sql: Sql,
  product: Product,
  quantity: number,
  fence?: number,
): Promise<void> {
  const { rows } = await sql.query(
    `UPDATE products SET stock = stock - $3, fence = coalesce($4, fence)
     WHERE id = $1 AND stock = $2 AND fence <= coalesce($4, fence) RETURNING id`,
    [product.id, product.stock, quantity, fence],
  );
  if (rows.length === 0) throw new Error('The stock is now in the hands of a later buyer. Nothing was sold.');
}

export async function deleteProduct(sql: Sql, id: number): Promise<Product | undefined> {
  const { rows } = await sql.query<Product>(
    `DELETE FROM products WHERE id = $1 RETURNING ${PRODUCT_COLUMNS}`,
    [id],
  );
  return rows[0];
}
