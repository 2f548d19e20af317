import { deleteCartItem } from './carts';
import { onlyRow, type Database, type Sql } from './database';
import { updateProduct, type Product } from './products';

export interface Order {
  id: number;
  productId: number | null;
  quantity: number;
  totalCents: number;
}

const COLUMNS = 'id, product_id AS "productId", quantity, total_cents AS "totalCents"';

export async function listOrders(sql: Sql, viewer: string): Promise<Order[]> {
  const { rows } = await sql.query<Order>(
    `SELECT ${COLUMNS} FROM orders WHERE viewer = $1 ORDER BY id DESC LIMIT 100`,
    [viewer],
  );
  return rows;
}

/** Writes a stock computed from `product`, so the caller must hold its lock from before reading it. */
export function placeOrder(
  database: Database,
  viewer: string,
  product: Product,
  quantity: number,
): Promise<Order> {
  return database.transaction(async (sql) => {
    await updateProduct(sql, product.id, { stock: product.stock - quantity });
    await deleteCartItem(sql, viewer, product.id);
    return onlyRow(
      await sql.query<Order>(
        `INSERT INTO orders (viewer, product_id, quantity, total_cents) VALUES ($1, $2, $3, $4)
         RETURNING ${COLUMNS}`,
        [viewer, product.id, quantity, product.priceCents * quantity],
      ),
    );
  });
}
