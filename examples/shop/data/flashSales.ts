import type { Database, Sql } from './database';
import { ORDER_COLUMNS, type Order } from './orders';
import { deductStock, type Product } from './products';

export async function saleStock(sql: Sql, productId: number): Promise<number> {
  const query = 'SELECT stock FROM flash_sales WHERE product_id = $1';
  return (await sql.query<{ stock: number }>(query, [productId])).rows[0]?.stock ?? 0;
}

/** Gives the units that the sale gained. */
export function moveToSale(
  database: Database,
  product: Product,
  quantity: number,
  fence: number,
): Promise<number> {
  return database.transaction(async (sql) => {
    await deductStock(sql, product, quantity, fence);
    await sql.query(
      `INSERT INTO flash_sales VALUES ($1, $2)
       ON CONFLICT (product_id) DO UPDATE SET stock = flash_sales.stock + $2`,
      [product.id, quantity],
    );
    return quantity;
  });
}

/** Undefined: the sale has too little stock, and nothing was written. */
export async function placeSaleOrder(
  sql: Sql,
  viewer: string,
  productId: number,
  quantity: number,
): Promise<Order | undefined> {
  const { rows } = await sql.query<Order>(
    `WITH sold AS (UPDATE flash_sales SET stock = stock - $3 WHERE product_id = $2 AND stock >= $3 RETURNING product_id)
     INSERT INTO orders (viewer, product_id, quantity, total_cents, flash)
     SELECT $1, id, $3, price_cents * $3, true FROM sold JOIN products ON id = product_id
     RETURNING ${ORDER_COLUMNS}`,
    [viewer, productId, quantity],
  );
  return rows[0];
}
