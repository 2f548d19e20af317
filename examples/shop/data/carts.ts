import type { Sql } from './database';
import { PRODUCT_COLUMNS, type Product } from './products';

export interface CartItem {
  product: Product;
  quantity: number;
}

export interface Cart {
  id: string;
  items: CartItem[];
}

/** The cart holds its products, so changing or deleting one invalidates the carts that it is in. */
export async function findCart(sql: Sql, viewer: string): Promise<Cart> {
  const { rows } = await sql.query<Product & { quantity: number }>(
    `SELECT ${PRODUCT_COLUMNS}, quantity FROM cart_items JOIN products ON id = product_id
     WHERE viewer = $1 ORDER BY id`,
    [viewer],
  );
  return { id: viewer, items: rows.map(({ quantity, ...product }) => ({ product, quantity })) };
}

/** Gives false if the product does not exist. */
export async function putCartItem(
  sql: Sql,
  viewer: string,
  productId: number,
  quantity: number,
): Promise<boolean> {
  const { rows } = await sql.query(
    `INSERT INTO cart_items (viewer, product_id, quantity)
     SELECT $1, id, $3 FROM products WHERE id = $2 FOR KEY SHARE
     ON CONFLICT (viewer, product_id) DO UPDATE SET quantity = excluded.quantity
     RETURNING product_id`,
    [viewer, productId, quantity],
  );
  return rows.length > 0;
}

export async function deleteCartItem(sql: Sql, viewer: string, productId: number): Promise<void> {
  await sql.query('DELETE FROM cart_items WHERE viewer = $1 AND product_id = $2', [viewer, productId]);
}
