import process from 'node:process';
import { setTimeout as sleep } from 'node:timers/promises';
import pg from 'pg';
import { settings } from './settings.mjs';

const pool = new pg.Pool({ connectionString: settings.postgres, max: 10, idleTimeoutMillis: 0 });
const counts = { statements: 0, products: 0, stalled: 0 };
let delayMs = 0;
let stall;

/** The runner's handles on the origin. Each answers with the counts. */
const controls = {
  count() {},
  delay: (ms) => (delayMs = ms),
  stall(id) {
    stall = { id: String(id) };
    stall.gate = new Promise((resolve) => (stall.open = resolve));
  },
  release() {
    stall.open();
    stall = undefined;
  },
};
process.on('message', ({ control, value }) => {
  controls[control](value);
  process.send(counts);
});

const prepared = (name, text) => async (value) => {
  counts.statements++;
  return (await pool.query({ name, text, values: [value] })).rows;
};
const PRODUCT = 'id, name, description, sku, brand, price, weight, stock, category_id AS "categoryId"';
const productsById = prepared('products', `SELECT ${PRODUCT} FROM products WHERE id = ANY($1)`);

export const database = {
  async products(ids) {
    counts.products += ids.length;
    const rows = await productsById(ids);
    if (delayMs) await sleep(delayMs);
    if (stall && ids.includes(stall.id)) {
      counts.stalled++;
      await stall.gate;
    }
    return rows;
  },
  productIds: prepared('ids', 'SELECT id FROM products WHERE id > $1'),
  featured: prepared(
    'featured',
    `SELECT ${PRODUCT} FROM products WHERE category_id = $1 ORDER BY id LIMIT 20`,
  ),
  categories: prepared('categories', 'SELECT id, name FROM categories WHERE id = ANY($1)'),
  reviews: prepared(
    'reviews',
    'SELECT id, rating, body, product_id AS "productId" FROM reviews WHERE product_id = ANY($1) ORDER BY id',
  ),
  user: prepared('user', 'SELECT id, name FROM users WHERE id = $1'),
  restock: prepared('restock', `UPDATE products SET stock = stock + 1 WHERE id = $1 RETURNING ${PRODUCT}`),
};
