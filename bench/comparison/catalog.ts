import { Client } from 'pg';

export const PRODUCTS = 100_000;
export const CATEGORIES = 100;
export const USERS = 1000;
const FEATURED = 20;

/** Everything but `stock` follows from the id, so that each answer can be checked. Stock only rises. */
const TABLES = `
  CREATE TABLE categories AS SELECT id, 'Category ' || id AS name FROM generate_series(1, ${CATEGORIES}) id;
  CREATE TABLE users AS SELECT id, 'User ' || id AS name FROM generate_series(1, ${USERS}) id;
  CREATE TABLE products AS SELECT id, 'Product ' || id AS name,
    'What there is to say about product ' || id || ', in one sentence of ordinary length.' AS description,
    'SKU-' || id AS sku, 'Brand ' || id % 50 AS brand, (id % 200 + 0.5)::float8 AS price, id % 900 AS weight,
    0 AS stock, (id - 1) % ${CATEGORIES} + 1 AS category_id FROM generate_series(1, ${PRODUCTS}) id;
  CREATE TABLE reviews AS SELECT id, id % 5 + 1 AS rating, 'Review ' || id || ' says that it works.' AS body,
    (id + 1) / 2 AS product_id FROM generate_series(1, ${2 * PRODUCTS}) id;
  ALTER TABLE categories ADD PRIMARY KEY (id);
  ALTER TABLE users ADD PRIMARY KEY (id);
  ALTER TABLE products ADD PRIMARY KEY (id);
  CREATE INDEX ON products (category_id, id);
  CREATE INDEX ON reviews (product_id);
  ANALYZE;
`;

export async function runSql(url: string, sql: string) {
  const client = new Client({
    connectionString: url,
    connectionTimeoutMillis: 10_000,
    query_timeout: 60_000,
  });
  await client.connect();
  return client.query(sql).finally(() => client.end());
}

export const createCatalog = (url: string) => runSql(url, TABLES);

const categoryOf = (id: number) => ({ id: String(id), name: `Category ${id}` });
const reviewOf = (id: number) => ({
  id: String(id),
  rating: (id % 5) + 1,
  body: `Review ${id} says that it works.`,
});

/** A product's fields but `stock`, by their selection. */
export const FIELDS: Record<string, (id: number) => unknown> = {
  id: String,
  name: (id) => `Product ${id}`,
  description: (id) => `What there is to say about product ${id}, in one sentence of ordinary length.`,
  sku: (id) => `SKU-${id}`,
  brand: (id) => `Brand ${id % 50}`,
  price: (id) => (id % 200) + 0.5,
  weight: (id) => id % 900,
  category: (id) => categoryOf(((id - 1) % CATEGORIES) + 1),
  reviews: (id) => [reviewOf(2 * id - 1), reviewOf(2 * id)],
};

const NESTED: Record<string, string> = {
  category: 'category { id name }',
  reviews: 'reviews { id rating body }',
};
export const selectionOf = (fields: string[]) => fields.map((field) => NESTED[field] ?? field).join(' ');

export const productOf = (id: number, fields: string[], stock = 0) =>
  Object.fromEntries(fields.map((field) => [field, field === 'stock' ? stock : FIELDS[field]!(id)]));

export const featuredIds = (categoryId: number) =>
  Array.from({ length: FEATURED }, (_, i) => categoryId + i * CATEGORIES);

export const userOf = (id: number) => ({ id: String(id), name: `User ${id}` });

export const RESTOCK = 'mutation ($id: ID!) { restock(id: $id) { id stock } }';
