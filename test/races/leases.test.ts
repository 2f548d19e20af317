import { createCatalog } from '../support/catalog';
import { isPending, simulate } from '../support/simulation';

async function pair(options = {}) {
  const catalog = createCatalog();
  const { clock, join } = simulate(catalog, { delay: 0, ...options });
  const [a, b] = [await join(), await join()];
  await Promise.all([a.name(), b.name()]);
  return { catalog, clock, join, a, b };
}

test('a mutation answers as soon as every instance has acknowledged, with no time passing', async () => {
  const { a, b } = await pair();
  await a.rename('new');
  expect(await b.name()).toBe('new');
});

test('a mutation waits for an instance that has not heard of it', async () => {
  const { clock, a, b } = await pair();
  b.faults.deaf = true;

  const renaming = a.rename('new');
  expect(await isPending(renaming)).toBe(true);
  expect(await b.name()).toBe('old');

  await clock.advance(250);
  await renaming;
  expect(await b.name()).toBe('new');
});

test('a mutation waits out the lease of an instance that is stuck, which then trusts nothing old', async () => {
  const { clock, a, b } = await pair();
  b.faults.deaf = true;
  const stuck = b.faults.hold('exchange', 'request');

  const renaming = a.rename('new');
  await clock.advance(999);
  expect(await isPending(renaming)).toBe(true);
  await clock.advance(1);
  await renaming;

  const reading = b.name();
  expect(await isPending(reading)).toBe(true);
  stuck.open();
  expect(await reading).toBe('new');
});

test('a lease counts from when it was asked for, not from when the reply came', async () => {
  const { clock, a, b } = await pair();
  b.faults.deaf = true;

  // 1. B's renewal is granted, and its reply is held. 2. A writes, and waits that lease out. 3. The reply comes.
  const reply = b.faults.hold('exchange', 'reply');
  await clock.advance(250);
  const renaming = a.rename('new');
  await clock.advance(1000);
  await renaming;
  const next = b.faults.hold('exchange', 'request');
  reply.open();
  await next.reached;

  const reading = b.name();
  expect(await isPending(reading)).toBe(true);
  next.open();
  expect(await reading).toBe('new');
});

test('after a pause an instance catches up before it answers, and keeps what is still valid', async () => {
  const { catalog, clock, a, b } = await pair();
  await b.name(2);
  b.faults.deaf = true;
  clock.jump(5000);
  const renaming = a.rename('new');
  expect(await isPending(renaming)).toBe(true);

  const reads = catalog.reads;
  expect(await Promise.all([b.name(1), b.name(2)])).toEqual(['new', 'other']);
  expect(catalog.reads).toBe(reads + 1);
  await renaming;
});

test('a dead instance delays mutations for one lease, and no longer', async () => {
  const { clock, a, b } = await pair();
  b.faults.down = true;
  await clock.advance(1500);

  expect(await isPending(a.rename('new'))).toBe(false);
  expect(a.faults.calls.some(({ name, args }) => name === 'exchange' && args[0].reap.length === 1)).toBe(
    true,
  );
});

test('an instance that has closed delays nobody', async () => {
  const { a, b } = await pair();
  await b.breakwater.close();
  await b.breakwater.close();
  expect(await isPending(a.rename('new'))).toBe(false);
  expect(await b.name()).toBe('new');
});

test('close leaves no timer behind', async () => {
  const { clock, a, b } = await pair({ delay: 5 });
  await a.rename('new');
  await Promise.all([a.breakwater.close(), b.breakwater.close()]);
  expect(clock.pendingTimers).toBe(0);
});

test("consistency: 'eventual' waits for nobody else, but is fresh on its own instance", async () => {
  const { clock, a, b } = await pair({ consistency: 'eventual' });
  a.faults.deaf = b.faults.deaf = true;

  await a.rename('new');
  expect([await a.name(), await b.name()]).toEqual(['new', 'old']);
  await clock.advance(250);
  expect(await b.name()).toBe('new');
});
