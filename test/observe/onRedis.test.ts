import { clientOf, createCatalog } from '../support/catalog';
import { startInstance } from '../support/instance';
import { pollUntil } from '../support/pollUntil';
import { startRedis } from '../support/redis';
import { metric, reads, underApollo } from './support';

let redis: Awaited<ReturnType<typeof startRedis>>;
beforeAll(async () => {
  redis = await startRedis();
});
afterAll(() => redis.stop());

async function pair(namespace: string, policy: string, options: object) {
  const catalog = createCatalog(policy);
  const join = async () =>
    clientOf(
      await startInstance(catalog.sdl, catalog.resolvers, {
        redis: redis.url,
        namespace,
        delay: 0,
        ...options,
      }),
    );
  return { catalog, a: await join(), b: await join() };
}

test("one instance's write is reloaded once for both", async () => {
  const policy = '@cached(ttl: 60, scope: PUBLIC, reload: true) @singleFlight';
  const { catalog, a, b } = await pair('reload', policy, { reloadContext: () => ({}) });
  for (let i = 0; i < 4; i++) for (const instance of [a, b]) await instance.name();
  await a.rename('new');
  await pollUntil('the reload', async () => catalog.reads === 2);
  expect([await a.name(), await b.name(), catalog.reads]).toEqual(['new', 'new', 2]);
  expect([(await reads(a))['miss origin'], (await reads(b))['miss origin']]).toEqual([1, undefined]);
});

test('a write past GraphQL is found, and the tag that mends it is explained', async () => {
  const options = { shadow: { share: 1, grace: 0.05 }, admin: { token: 'token' } };
  const { catalog, a, b } = await pair('shadow', '@cached(ttl: 60, scope: PUBLIC)', options);
  await a.name();
  catalog.names.set('1', 'new');
  expect(await b.name()).toBe('old');
  await pollUntil(
    'the finding',
    async () => (await metric(b, 'shadow_checks_total', { verdict: 'different' })) === 1,
  );

  await a.breakwater.invalidate(['Maker:9']);
  const ask = await underApollo(b);
  const { data, extensions } = await ask(
    '{ product(id: 1) { name } }',
    {},
    { 'breakwater-explain': 'token' },
  );
  expect([data.product.name, extensions.breakwater.reads[0].invalidatedBy]).toEqual(['new', 'Maker:9']);
});
