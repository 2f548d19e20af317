import { Client } from 'pg';
import { pollUntil } from '../support/pollUntil';
import { startPostgres, type TestPostgres } from '../support/postgres';
import { startRedis, type TestRedis } from '../support/redis';
import { startShop, type TestShop } from '../support/shop';
import { refusal, shopClient } from '../support/shopClient';

const PRODUCT = 'query ($id: ID!) { product(id: $id) { name priceCents stock } }';
const CART = '{ cart { items { quantity product { id name } } } }';
const ORDERS = '{ orders { quantity totalCents product { name stock } } }';
const CREATE = 'mutation ($input: CreateProductInput!) { createProduct(input: $input) { name } }';
const UPDATE =
  'mutation ($id: ID!, $input: UpdateProductInput!) { updateProduct(id: $id, input: $input) { name } }';
const DELETE = 'mutation ($id: ID!) { deleteProduct(id: $id) { name } }';
const SET_CART = `mutation ($id: ID!, $quantity: Int!) {
  setCartQuantity(productId: $id, quantity: $quantity) { items { quantity } } }`;
const BUY = 'mutation ($id: ID!, $quantity: Int! = 1) { buy(productId: $id, quantity: $quantity) { id } }';

let postgres: TestPostgres;
let redis: TestRedis;
let sql: Client;
let a: TestShop;
let b: TestShop;

beforeAll(async () => {
  [postgres, redis] = await Promise.all([startPostgres(), startRedis()]);
  const env = { DATABASE_URL: postgres.url, REDIS_URL: redis.url };
  [a, b] = await Promise.all([startShop(env), startShop(env)]);
  sql = new Client(postgres.url);
  await sql.connect();
}, 90_000);

afterAll(async () => {
  await Promise.all([sql?.end(), a?.stop(), b?.stop()]);
  await Promise.all([postgres?.stop(), redis?.stop()]);
});

const renameInSql = (id: number, name: string) =>
  sql.query('UPDATE products SET name = $2 WHERE id = $1', [id, name]);

/**
 * Resolves with a product's name once both instances answer `readName` from the cache, which shows in their
 * not seeing a change made in SQL. It may take several tries, since an earlier second delete can still be due.
 */
function untilCached(
  id: number,
  readName: (shop: TestShop) => Promise<string>,
  meanwhile?: () => Promise<unknown>,
) {
  let attempt = 0;
  return pollUntil(`product ${id} to be cached`, async () => {
    const cached = await readName(a);
    const hidden = `Renamed in SQL ${++attempt}`;
    await renameInSql(id, hidden);
    await meanwhile?.();
    const names = [await readName(b), await readName(a)];
    return cached !== hidden && names.every((name) => name === cached) && cached;
  });
}

describe('browsing', () => {
  test('two instances that start together seed once', async () => {
    const { rows } = await sql.query('SELECT count(*)::int, min(id), max(id) FROM products');
    expect(rows).toEqual([{ count: 10_000, min: 1, max: 10_000 }]);
  });

  test('both instances give the same products, categories and reviews', async () => {
    const page =
      '{ categories { name } products(first: 3) { id name category { name } reviews { author } } }';
    const data = await shopClient(a).query(page);

    expect(data.categories).toHaveLength(8);
    expect(data.products).toMatchObject([
      {
        id: '1',
        name: 'Classic anchor 1',
        category: { name: 'Anchors' },
        reviews: [{ author: 'customer1' }],
      },
      { id: '2', category: { name: 'Buoys' }, reviews: [{ author: 'customer2' }, { author: 'customer1' }] },
      { id: '3', category: { name: 'Charts' }, reviews: [] },
    ]);
    expect(await shopClient(b).query(page)).toEqual(data);
  });

  test('a cursor from one instance continues on the other, to the end of a category', async () => {
    const ids = [];
    let page;
    do {
      ({ productConnection: page } = await shopClient(ids.length % 200 ? a : b).query(
        `query ($after: String) { productConnection(categoryId: 2, first: 100, after: $after) {
          totalCount edges { node { id } } pageInfo { hasNextPage endCursor } } }`,
        { after: page?.pageInfo.endCursor },
      ));
      ids.push(...page.edges.map(({ node }) => node.id));
    } while (page.pageInfo.hasNextPage);

    expect(page.totalCount).toBe(1250);
    expect(ids).toEqual(Array.from({ length: 1250 }, (_, index) => String(2 + index * 8)));
  });

  test('reads are cached for the fleet, until a mutation names that product', async () => {
    const readName = async (shop) => (await shopClient(shop).query(PRODUCT, { id: 500 })).product.name;
    const restock = (id) => shopClient(a, 'editor').mutate(UPDATE, { id, input: { stock: 1 } });
    const cached = await untilCached(500, readName, () => restock(501));

    await restock(500);

    expect(await readName(b)).not.toBe(cached);
    expect(await readName(b)).toMatch(/^Renamed in SQL/);
  });
});

describe('editing', () => {
  test('an update shows at once on the other instance, in lookups, lists and connections', async () => {
    const page = `{ product(id: 4) { name } products(categoryId: 4, first: 1) { name }
      productConnection(categoryId: 4, first: 1) { edges { node { name } } } }`;
    for (let round = 0; round < 20; round++) {
      const [writer, reader] = round % 2 ? [a, b] : [b, a];
      const name = `Compass, edition ${round}`;
      await shopClient(reader).query(page);

      await shopClient(writer, 'editor').mutate(UPDATE, { id: 4, input: { name } });

      expect(await shopClient(reader).query(page)).toMatchObject({
        product: { name },
        products: [{ name }],
        productConnection: { edges: [{ node: { name } }] },
      });
    }
  });

  test('a product that changes category moves between lists', async () => {
    const page = `{ product(id: 5) { category { name } }
      from: products(categoryId: 5, first: 1) { id } to: products(categoryId: 6, first: 1) { id } }`;
    expect(await shopClient(b).query(page)).toMatchObject({ from: [{ id: '5' }], to: [{ id: '6' }] });

    await shopClient(a, 'editor').mutate(UPDATE, { id: 5, input: { categoryId: 6 } });

    expect(await shopClient(b).query(page)).toMatchObject({
      product: { category: { name: 'Oars' } },
      from: [{ id: '13' }],
      to: [{ id: '5' }],
    });
  });

  test('create and delete reach a cached null, an empty list and a count', async () => {
    const page = `{ product(id: 10001) { name } products(offset: 10000) { name }
      productConnection(first: 1) { totalCount } }`;
    const absent = { product: null, products: [], productConnection: { totalCount: 10_000 } };
    const name = "Sextant'); DROP TABLE products; --";
    expect(await shopClient(b).query(page)).toMatchObject(absent);

    await shopClient(a, 'editor').mutate(CREATE, {
      input: { name, priceCents: 100, stock: 1, categoryId: 1 },
    });
    for (const shop of [b, a]) {
      expect(await shopClient(shop).query(page)).toMatchObject({
        product: { name },
        products: [{ name }],
        productConnection: { totalCount: 10_001 },
      });
    }

    await shopClient(b, 'editor').mutate(DELETE, { id: 10_001 });
    expect(await shopClient(a).query(page)).toMatchObject(absent);
  });

  test('a first review shows on the other instance', async () => {
    const page = '{ product(id: 30) { reviews { author rating body } } }';
    expect((await shopClient(b).query(page)).product.reviews).toEqual([]);

    await shopClient(a, 'reviewer').mutate(
      'mutation { addReview(productId: 30, input: { rating: 4, body: "Sturdy" }) { rating } }',
    );

    expect((await shopClient(b).query(page)).product.reviews).toMatchObject([
      { author: 'reviewer', rating: 4, body: 'Sturdy' },
    ]);
  });
});

describe('carts', () => {
  test('a cached cart reaches only its viewer', async () => {
    await shopClient(a, 'first').mutate(SET_CART, { id: 600, quantity: 2 });
    await shopClient(a, 'second').mutate(SET_CART, { id: 601, quantity: 3 });
    await untilCached(
      600,
      async (shop) => (await shopClient(shop, 'first').query(CART)).cart.items[0].product.name,
    );

    for (const shop of [b, a]) {
      const items = async (viewer?: string) => (await shopClient(shop, viewer).query(CART)).cart.items;
      expect(await items('first')).toMatchObject([{ quantity: 2, product: { id: '600' } }]);
      expect(await items('second')).toMatchObject([{ quantity: 3, product: { id: '601' } }]);
      expect(await items('third')).toEqual([]);
      await expect(items()).rejects.toMatchObject(refusal('UNAUTHENTICATED'));
    }
  });

  test('a cart follows its own changes and those of its products', async () => {
    const items = async () => (await shopClient(b, 'collector').query(CART)).cart.items;
    expect(await items()).toEqual([]);

    await shopClient(a, 'collector').mutate(SET_CART, { id: 610, quantity: 1 });
    await shopClient(a, 'collector').mutate(SET_CART, { id: 611, quantity: 1 });
    expect(await items()).toHaveLength(2);

    await shopClient(a, 'collector').mutate(SET_CART, { id: 611, quantity: 0 });
    expect(await items()).toMatchObject([{ product: { id: '610' } }]);

    await shopClient(a, 'editor').mutate(UPDATE, { id: 610, input: { name: 'Last buoy' } });
    expect(await items()).toMatchObject([{ product: { name: 'Last buoy' } }]);

    await shopClient(a, 'editor').mutate(DELETE, { id: 610 });
    expect(await items()).toEqual([]);
  });
});

describe('buying', () => {
  test('a purchase changes the stock, the cart and the orders on the other instance', async () => {
    const reader = shopClient(b, 'buyer');
    await shopClient(a, 'buyer').mutate(SET_CART, { id: 700, quantity: 3 });
    const { name, priceCents } = (await reader.query(PRODUCT, { id: 700 })).product;
    expect((await reader.query(CART)).cart.items).toHaveLength(1);
    expect((await reader.query(ORDERS)).orders).toEqual([]);

    await shopClient(a, 'buyer').mutate(BUY, { id: 700, quantity: 3 });

    expect((await reader.query(PRODUCT, { id: 700 })).product.stock).toBe(97);
    expect((await reader.query(CART)).cart.items).toEqual([]);
    expect((await reader.query(ORDERS)).orders).toMatchObject([
      { quantity: 3, totalCents: 3 * priceCents, product: { name, stock: 97 } },
    ]);
    expect((await shopClient(b, 'onlooker').query(ORDERS)).orders).toEqual([]);

    await shopClient(a, 'editor').mutate(DELETE, { id: 700 });
    expect((await reader.query(ORDERS)).orders).toMatchObject([{ quantity: 3, product: null }]);
  });

  test('one idempotency key, sent to both instances at once, places one order', async () => {
    const buy = (shop, quantity = 2) =>
      shopClient(shop, 'hasty').mutate(
        `mutation { buy(productId: 720, quantity: ${quantity}, idempotencyKey: "k") { id } }`,
      );
    const [first, ...repeats] = await Promise.all([a, b, a, b].map((shop) => buy(shop)));

    expect(repeats).toEqual([first, first, first]);
    await expect(buy(b, 3)).rejects.toMatchObject(refusal('IDEMPOTENCY_CONFLICT'));
    expect((await shopClient(b).query(PRODUCT, { id: 720 })).product.stock).toBe(98);
  });

  test('the database refuses a buyer whose fence is older than its own', async () => {
    await shopClient(a, 'buyer').mutate(BUY, { id: 730 });
    const { rows } = await sql.query('UPDATE products SET fence = fence * 2 WHERE id = 730 RETURNING fence');
    expect(Number(rows[0].fence)).toBeGreaterThan(0);

    await expect(shopClient(b, 'buyer').mutate(BUY, { id: 730 })).rejects.toThrow('a later buyer');
    expect((await shopClient(b).query(PRODUCT, { id: 730 })).product.stock).toBe(99);
  });

  test('the sign-in check runs when a PUBLIC entry answers', async () => {
    const page = '{ bestSellers { name } }';
    await shopClient(a, 'buyer').mutate(BUY, { id: 710, quantity: 100 });
    await untilCached(
      710,
      async (shop) =>
        (await shopClient(shop, shop === a ? 'first' : 'second').query(page)).bestSellers[0].name,
    );

    await expect(shopClient(b).query(page)).rejects.toMatchObject(refusal('UNAUTHENTICATED'));
  });

  test('1,000 buyers of 100 items get exactly 100', async () => {
    const stockOn = async (shop) => (await shopClient(shop).query(PRODUCT, { id: 800 })).product.stock;
    expect([await stockOn(a), await stockOn(b)]).toEqual([100, 100]);

    const outcomes = await Promise.all(
      Array.from({ length: 1000 }, (_, index) =>
        shopClient(index % 2 ? a : b, `buyer${index}`)
          .mutate(BUY, { id: 800 })
          .then(
            () => 'bought',
            (error) => error.message,
          ),
      ),
    );

    const counts = {};
    for (const outcome of outcomes) counts[outcome] = (counts[outcome] ?? 0) + 1;
    expect(counts).toEqual({ bought: 100, 'Not enough stock: asked for 1, with 0 left.': 900 });
    const { rows } = await sql.query('SELECT count(*)::int FROM orders WHERE product_id = 800');
    expect(rows).toEqual([{ count: 100 }]);
    expect([await stockOn(a), await stockOn(b)]).toEqual([0, 0]);
  }, 90_000);
});

test('SIGTERM lets a purchase that is under way finish, then ends the instance', async () => {
  const leaving = await startShop({ DATABASE_URL: postgres.url, REDIS_URL: redis.url });
  // Holding the row keeps the purchase inside its resolver until the instance has stopped listening.
  await sql.query('BEGIN');
  await sql.query('SELECT 1 FROM products WHERE id = 900 FOR UPDATE');
  const purchase = shopClient(leaving, 'buyer').mutate(BUY, { id: 900 });
  await pollUntil('the purchase to wait for the row', async () => {
    const { rows } = await sql.query('SELECT 1 FROM pg_locks WHERE NOT granted');
    return rows.length > 0;
  });

  const exitCode = leaving.stop();
  await pollUntil('the port to close', () =>
    fetch(leaving.url, { method: 'OPTIONS' }).then(
      () => false,
      () => true,
    ),
  );
  await sql.query('COMMIT');

  expect(await purchase).toMatchObject({ buy: { id: expect.any(String) } });
  expect(await exitCode).toBe(0);
  expect((await shopClient(b).query(PRODUCT, { id: 900 })).product.stock).toBe(99);
});
