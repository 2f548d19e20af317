import { Client } from 'pg';
import { startFleet, type Fleet } from '../support/fleet';
import { startPostgres, type TestPostgres } from '../support/postgres';
import { startRedis, type TestRedis } from '../support/redis';
import type worker from '../support/shopBuyers';

let postgres: TestPostgres;
let redis: TestRedis;
let fleet: Fleet<typeof worker>;
let sql: Client;

beforeAll(async () => {
  [postgres, redis] = await Promise.all([startPostgres(), startRedis()]);
  fleet = await startFleet<typeof worker>({
    worker: require.resolve('../support/shopBuyers'),
    size: 4,
    config: () => ({ redisUrl: redis.url, databaseUrl: postgres.url }),
  });
  sql = new Client(postgres.url);
  await sql.connect();
  await sql.query('UPDATE products SET stock = 1000');
  await fleet.at(0).call.send('mutation { stockFlashSale(productId: 2, quantity: 1000) { id } }', 1);
}, 90_000);

afterAll(async () => {
  await Promise.all([sql?.end(), fleet?.stop()]);
  await Promise.all([postgres?.stop(), redis?.stop()]);
});

// An oversale that only the database stopped would show as another message, or as the database's own error.
// Fewer wait for the lock at a time, so that a slow machine serves its queue within the shop's 30 s.
test.each([
  ['lock', 'buy', 1, 50, 'SELECT stock FROM products WHERE id = 1'],
  ['counter', 'flashBuy', 2, 250, 'SELECT stock FROM flash_sales'],
])(
  '10,000 buyers on 4 instances get exactly the 1,000 items, by %s',
  async (_, field, id, atOnce, stockQuery) => {
    const source = `mutation { ${field}(productId: ${id}) { id } }`;
    const outcomes = await Promise.all(fleet.instances.map(({ call }) => call.send(source, 2500, atOnce)));

    const counts = {};
    for (const outcome of outcomes.flat()) counts[outcome] = (counts[outcome] ?? 0) + 1;
    expect(counts).toEqual({ ok: 1000, 'Not enough stock: asked for 1, with 0 left.': 9000 });
    const orders =
      'SELECT count(*)::int, count(DISTINCT viewer)::int AS buyers FROM orders WHERE product_id = $1';
    expect((await sql.query(orders, [id])).rows).toEqual([{ count: 1000, buyers: 1000 }]);
    expect((await sql.query(stockQuery)).rows).toEqual([{ stock: 0 }]);
  },
  180_000,
);
