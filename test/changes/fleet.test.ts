import { execFile } from 'node:child_process';
import { setTimeout as sleep } from 'node:timers/promises';
import { isDeepStrictEqual, promisify } from 'node:util';
import { deferred } from '../../src/support/promises';
import { pollUntil } from '../support/pollUntil';
import { requireProgram } from '../support/programs';
import { openObserver } from './observer';
import { startServers, type Servers } from './servers';
import { startShop, type Shop } from './shop';
import { KINDS, type Kind } from './sql';

const PRODUCTS = 120;
const IDS = Array.from({ length: PRODUCTS }, (_, index) => index + 1);
const TYPES = { postgres: 'Book', mysql: 'Film' };
const LABELS = { postgres: 'PostgreSQL', mysql: 'MySQL' };

let servers: Servers;
let shop: Shop;
let observer: Awaited<ReturnType<typeof openObserver>>;
let alive: Shop['fleet']['instances'];
let price = 0;
const followers: Partial<Record<Kind, (typeof alive)[number]>> = {};

const both = (work: (kind: Kind) => Promise<unknown>) => Promise.all(KINDS.map(work));
const pendingDeletes = () => servers.redis.client.zcard('breakwater:{default}:pending');

async function findFollowers() {
  await pollUntil('a follower for each feed', async () => {
    for (const instance of alive) {
      for (const line of await instance.call.logged()) {
        const kind = KINDS.find((kind) => line.includes(LABELS[kind]) && line.includes('by this instance'));
        if (kind) followers[kind] = instance;
      }
    }
    return KINDS.every((kind) => alive.includes(followers[kind]!));
  });
  return [...new Set(Object.values(followers))];
}

const everyInstanceSees = (kind: Kind, ids: number[], expected: number | null) =>
  pollUntil(`${kind} to show ${expected} on every instance`, async () => {
    const seen = await Promise.all(alive.map(({ call }) => call.prices(kind, ids)));
    return isDeepStrictEqual(new Set(seen.flat()), new Set([expected]));
  });

/** Until a full read loads nothing, and no second delete is left that could hide a lost change. */
async function warm() {
  const loads = async () => (await Promise.all(alive.map(({ call }) => call.loads()))).join();
  await pollUntil('the second deletes', async () => (await pendingDeletes()) === 0);
  await pollUntil('a warm cache', async () => {
    const before = await loads();
    await both((kind) => Promise.all(alive.map(({ call }) => call.prices(kind, IDS))));
    return before === (await loads());
  });
  observer.fired.length = 0;
}

/** Changes each row once, a transaction each, in both databases. `fault` strikes when a third are done. */
async function losesNothing(fault: () => unknown, after?: () => unknown) {
  await warm();
  price++;
  const update = (ids: number[]) =>
    both(async (kind) => {
      for (const id of ids) await shop[kind].sql(`UPDATE products SET price = ${price} WHERE id = ${id}`);
    });
  await update(IDS.slice(0, PRODUCTS / 3));
  await fault();
  await update(IDS.slice(PRODUCTS / 3));
  await after?.();

  // Each row's own tag and no type's: the feed went on from its position.
  const expected = new Set(KINDS.flatMap((kind) => IDS.map((id) => `${TYPES[kind]}:${id}`)));
  await pollUntil('every tag', async () => new Set(observer.fired).size >= expected.size);
  expect(new Set(observer.fired)).toEqual(expected);
  await both((kind) => everyInstanceSees(kind, IDS, price));
}

beforeAll(async () => {
  servers = await startServers();
  observer = await openObserver({ redis: servers.redis.url });
  shop = await startShop(servers, { products: PRODUCTS, size: 4 });
  alive = shop.fleet.instances;
  await findFollowers();
}, 60_000);

afterAll(async () => {
  await shop?.fleet.stop();
  await observer?.engine.close();
  await servers?.stop();
});

test('an UPDATE from the SQL shell is seen on every instance, and reloads only its row', async () => {
  await warm();
  const run = promisify(execFile);
  const update = 'UPDATE products SET price = 777 WHERE id = 7';
  await run(requireProgram('psql'), ['--no-psqlrc', shop.postgres.url, '--command', update]);
  const server = ['--no-defaults', '--host=127.0.0.1', `--port=${servers.mysql.port}`, '--user=root'];
  await run(requireProgram('mariadb'), [...server, 'shop', '--execute', update]);

  await both((kind) => everyInstanceSees(kind, [7], 777));
  expect(new Set(observer.fired)).toEqual(new Set(['Book:7', 'Film:7']));
});

test('an INSERT reaches the Bloom filters', async () => {
  for (const kind of KINDS) {
    // A fresh id each time, since a null is cached: only a filter answers one without a load.
    let unknown = 10_000;
    for (const { call } of alive) {
      await pollUntil('a loaded filter', async () => {
        const before = await call.loads();
        await call.prices(kind, [unknown++]);
        return before === (await call.loads());
      });
    }
    await shop[kind].sql('INSERT INTO products VALUES (5000, 5)');
    await everyInstanceSees(kind, [5000], 5);
  }
  expect(observer.fired).not.toContain('Book');
  expect(observer.fired).not.toContain('Film');
});

test('a message in the queue reaches the log', async () => {
  await servers.redis.client.xadd('breakwater:{default}:queue', '*', 'tag', 'Book:9');
  await pollUntil('the tag', async () => observer.fired.includes('Book:9'));
});

test('no change is lost when a follower freezes, and it moves no position once it wakes', async () => {
  const frozen = await findFollowers();
  const everyone = alive;
  await losesNothing(() => {
    for (const instance of frozen) instance.freeze();
    alive = alive.filter((instance) => !frozen.includes(instance));
  });
  await findFollowers();

  const { client } = servers.redis;
  const fences = async () =>
    Promise.all(
      (await client.keys('breakwater:default:feed:*')).sort().map((key) => client.hget(key, 'fence')),
    );
  const before = await fences();
  for (const instance of frozen) instance.thaw();
  alive = everyone;
  await both((kind) => everyInstanceSees(kind, IDS, price));
  expect(await fences()).toEqual(before);
  expect(before).toHaveLength(2);
});

test('no change is lost when the follower is killed mid-stream', async () => {
  const doomed = await findFollowers();
  await losesNothing(() => {
    for (const instance of doomed) void instance.kill();
    alive = alive.filter((instance) => !doomed.includes(instance));
  });
});

test('no change is lost when Redis is down for 10 s', async () => {
  // Frozen and not restarted: a restart begins a new epoch, which would drop every entry anyway.
  let outage: Promise<void>;
  await losesNothing(
    () => {
      servers.redis.freeze();
      outage = sleep(10_000);
    },
    async () => {
      await outage;
      servers.redis.thaw();
    },
  );
});

test('no change is lost when the database restarts', async () => {
  // The fleet is held until the rest are written, so that it has to find them behind its position.
  await losesNothing(
    async () => {
      const bothDown = deferred();
      let down = 0;
      await both((kind) =>
        servers[kind].restart(() => {
          if (++down < KINDS.length) return bothDown.promise;
          for (const instance of alive) instance.freeze();
          return bothDown.resolve();
        }),
      );
      await both((kind) =>
        pollUntil('the database', () => shop[kind].sql('SELECT 1').catch(() => false as const)),
      );
    },
    () => alive.forEach((instance) => instance.thaw()),
  );
});

test('closing lets go of the slot, and leaves it for the next start', async () => {
  await Promise.all(alive.map(({ call }) => call.close()));
  await pollUntil('an idle slot', async () => {
    const slots = await shop.postgres.sql('SELECT slot_name, active FROM pg_replication_slots');
    return isDeepStrictEqual(slots, [{ slot_name: 'breakwater', active: false }]);
  });
});
