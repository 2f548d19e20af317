import { createCatalog } from '../support/catalog';
import { simulate } from '../support/simulation';
import { reads, underApollo } from './support';

const TOKEN = 'correct-horse';
const EXPLAIN = { 'breakwater-explain': TOKEN };
const QUERY = '{ item: product(id: 1) { name } }';

async function setUp(catalog = createCatalog(), options: object = { admin: { token: TOKEN } }) {
  const { clock, join } = simulate(catalog, { delay: 0, ...options });
  const a = await join();
  const ask = await underApollo(a);
  const explain = async (query = QUERY, context = {}) =>
    (await ask(query, context, EXPLAIN)).extensions.breakwater.reads;
  return { clock, join, a, ask, explain };
}

test('tells the outcome, level, age, scope and tags, and no value', async () => {
  const { clock, join, ask, explain } = await setUp();
  const read = {
    field: 'Query.product',
    path: ['item'],
    scope: 'PUBLIC',
    tags: expect.arrayContaining(['Product:1', 'Maker:9']),
  };
  expect(await explain()).toEqual([{ ...read, outcome: 'miss', level: 'origin', age: 0, reason: 'absent' }]);
  await clock.advance(2500);
  expect(await explain()).toEqual([{ ...read, outcome: 'hit', level: 'l1', age: 2.5 }]);
  const other = await (await underApollo(await join()))(QUERY, {}, EXPLAIN);
  expect(other.extensions.breakwater.reads).toEqual([{ ...read, outcome: 'hit', level: 'l2', age: 2.5 }]);
  expect(JSON.stringify((await ask(QUERY, {}, EXPLAIN)).extensions)).not.toMatch(/old|acme|horse/);
});

test('gives the reason for a miss, down to the tag', async () => {
  const { clock, join, a, explain } = await setUp();
  await explain();
  await (await join()).renameMaker('apex');
  expect(await explain()).toMatchObject([
    { outcome: 'miss', reason: 'invalidated', invalidatedBy: 'Maker:9' },
  ]);
  await a.breakwater.invalidate(['*']);
  expect(await explain()).toMatchObject([{ reason: 'invalidated', invalidatedBy: '*' }]);

  await a.rename('new');
  const cold = await (await underApollo(await join()))(QUERY, {}, EXPLAIN);
  expect(cold.extensions.breakwater.reads).toMatchObject([{ invalidatedBy: 'Product:1' }]);
  clock.jump(60_000);
  expect(await explain()).toMatchObject([{ reason: 'expired' }]);
});

test.each([
  ['no header', {}, undefined],
  ['a wrong token', { 'breakwater-explain': `${TOKEN}!` }, undefined],
  ['an empty header', { 'breakwater-explain': '' }, undefined],
  ['no token set', EXPLAIN, {}],
])('with %s there is nothing', async (_, headers, options) => {
  const { ask } = await setUp(undefined, options);
  expect(JSON.parse((await ask(QUERY, {}, headers)).text)).toEqual({ data: { item: { name: 'old' } } });
});

test('an explained response is not kept, and is not served from one that was', async () => {
  const { a, ask, explain } = await setUp();
  for (let i = 0; i < 3; i++) await explain();
  await ask(QUERY);
  expect(await reads(a)).toEqual({ 'miss origin': 1, 'hit l1': 3 });
  expect((await ask(QUERY)).extensions).toBeUndefined();
  expect(await explain()).toMatchObject([{ level: 'l1' }]);
  expect(await reads(a)).toEqual({ 'miss origin': 1, 'hit l1': 4, 'hit response': 1 });
});

test('it is marked no-store where a CDN could otherwise keep it', async () => {
  const catalog = createCatalog(
    '@cached(ttl: 60, scope: PUBLIC) @cacheControl(maxAge: 30)',
    'directive @cacheControl(maxAge: Int) on FIELD_DEFINITION',
  );
  const { ask } = await setUp(catalog);
  expect((await ask(QUERY)).headers.get('cache-control')).toBe('max-age=30, public');
  expect((await ask(QUERY, {}, EXPLAIN)).headers.get('cache-control')).toBe('no-store');
});

test('a request is told only of its own reads', async () => {
  const catalog = createCatalog();
  const { ask, explain } = await setUp(catalog);
  const stall = catalog.stallNextRead();
  const explaining = explain();
  await stall.reached;
  await ask('{ product(id: 2) { name } }');
  stall.open();
  expect(await explaining).toMatchObject([{ path: ['item'] }]);
});

test('the viewer is taken out of tags, and an anonymous caller of a PRIVATE field is a bypass', async () => {
  const catalog = createCatalog(
    undefined,
    `type User { id: ID! }
     extend type Query { me: User @cached(ttl: 60, scope: PRIVATE, tags: ["Cart:of-{viewer}", "seen-{viewer}"]) }`,
  );
  catalog.resolvers.Query.me = (_: unknown, __: unknown, { viewer }: any) => viewer && { id: viewer };
  const { a, explain } = await setUp(catalog);
  const ask = () => explain('{ me { __typename } }', { viewer: 'secret' });
  await ask();
  await a.breakwater.invalidate(['Cart:of-secret']);
  const [read] = await ask();
  expect(read).toMatchObject({ scope: 'PRIVATE', invalidatedBy: 'Cart:of-{viewer}' });
  expect(read.tags).toEqual(expect.arrayContaining(['User:{viewer}', 'seen-{viewer}']));
  expect(JSON.stringify(read)).not.toContain('secret');
  expect(await explain('{ me { id } }')).toMatchObject([{ outcome: 'bypass', reason: 'unkeyed' }]);
});

test("a mutation's payload is a bypass, beside the notice of a pending invalidation", async () => {
  const { a, ask } = await setUp(
    createCatalog(undefined, 'extend type Product { price: Int @cached(ttl: 5) }'),
  );
  a.faults.down = true;
  const { extensions } = await ask('mutation { rename(id: 1, name: "new") { price } }', {}, EXPLAIN);
  expect(extensions.breakwater).toMatchObject({
    code: 'INVALIDATION_PENDING',
    reads: [{ field: 'Product.price', outcome: 'bypass', reason: 'operation' }],
  });
});

test('a long explanation is cut, and says by how much', async () => {
  const { ask } = await setUp();
  const query = `{ ${Array.from({ length: 1005 }, (_, i) => `a${i}: product(id: 1) { id }`).join(' ')} }`;
  const { reads: told, omittedReads } = (await ask(query, {}, EXPLAIN)).extensions.breakwater;
  expect([told.length, omittedReads]).toEqual([1000, 5]);
});
