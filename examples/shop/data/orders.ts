import { deleteCartItem } from './carts';
import { onlyRow, type Database, type Sql } from './database';
import { deductStock, type Product } from './products';

export interface Order {
  id: number;
  productId: number | null;
  quantity: number;
  totalCents: number;
  status: 'UNPAID' | 'PAID' | 'CLOSED';
}

export interface OverdueOrder {
  id: number;
  productId: number | null;
  flash: boolean;
}

export const ORDER_COLUMNS = 'id, product_id AS "productId", quantity, total_cents AS "totalCents", status';

export async function listOrders(sql: Sql, viewer: string): Promise<Order[]> {
  const { rows } = await sql.query<Order>(
    `SELECT ${ORDER_COLUMNS} FROM orders WHERE viewer = $1 ORDER BY id DESC LIMIT 100`,
    [viewer],
  );
  return rows;
}

/** The caller must hold the product's lock from before reading it, and should pass that lock's fence. */
export function placeOrder(
  database: Database,
  viewer: string,
  product: Product,
  quantity: number,
  fence?: number,
): Promise<Order> {
  return database.transaction(async (sql) => {
    await deductStock(sql, product, quantity, fence);
    await deleteCartItem(sql, viewer, product.id);
    return onlyRow(
      await sql.query<Order>(
        `INSERT INTO orders (viewer, product_id, quantity, total_cents) VALUES ($1, $2, $3, $4)
         RETURNING ${ORDER_COLUMNS}`,
        [viewer, product.id, quantity, product.priceCents * quantity],
      ),
    );
  });
}

export async function payOrder(sql: Sql, viewer: string, id: number): Promise<Order | undefined> {
  const { rows } = await sql.query<Order>(
    `UPDATE orders SET status = 'PAID' WHERE id = $1 AND viewer = $2 AND status <> 'CLOSED'
     RETURNING ${ORDER_COLUMNS}`,
    [id, viewer],
  );
  return rows[0];
}

export async function listOverdueOrders(sql: Sql, seconds: number): Promise<OverdueOrder[]> {
  const { rows } = await sql.query<OverdueOrder>(
    `SELECT id, product_id AS "productId", flash FROM orders
     WHERE status = 'UNPAID' AND placed_at < now() - make_interval(secs => $1) ORDER BY placed_at LIMIT 10000`,
    [seconds],
  );
  return rows;
}

/** Gives the units that went back in stock: 0 if the order has been paid or closed since it was listed. */
export async function closeOrder(sql: Sql, { id, flash }: OverdueOrder): Promise<number> {
  const [table, key] = flash ? ['flash_sales', 'product_id'] : ['products', 'id'];
  const { rows } = await sql.query<{ quantity: number }>(
    `WITH closed AS (
       UPDATE orders SET status = 'CLOSED' WHERE id = $1 AND status = 'UNPAID' RETURNING product_id, quantity)
     UPDATE ${table} SET stock = stock + quantity FROM closed WHERE ${table}.${key} = closed.product_id
     RETURNING quantity`,
    [id],
  );
  return rows[0]?.quantity ?? 0;
}
