import { setTimeout as sleep } from 'node:timers/promises';
import { openObserver } from '../../test/changes/observer';
import { startServers, type Servers } from '../../test/changes/servers';
import { startShop, type Shop } from '../../test/changes/shop';
import { KINDS, type Kind } from '../../test/changes/sql';
import { pollUntil } from '../../test/support/pollUntil';
import type { Report, Settings } from '../support/scenario';
import { quantile, rounded } from '../support/statistics';

const INSTANCES = 3;
const PRODUCTS = 50_000;
const WRITES_PER_ROUND = 100;
const ROWS_PER_SECOND = 5000;
const ROWS_PER_TRANSACTION = 10;
const SECONDS_PER_ROUND = 1;
const GOAL_MS = 50;

/** Times writes from before they are sent until every instance reads them. Each row was cached everywhere. */
async function freshReads(shop: Shop, kind: Kind, ids: Iterable<number>): Promise<number[]> {
  const samples: number[] = [];
  const calls = shop.fleet.instances.map(({ call }) => call);
  for (const id of ids) {
    const [[price] = []] = await Promise.all(calls.map((call) => call.prices(kind, [id])));
    const beganMs = performance.now();
    await shop[kind].sql(`UPDATE products SET price = price + 1 WHERE id = ${id}`);
    await Promise.all(
      calls.map(async (call) => {
        while ((await call.prices(kind, [id]))[0] !== price! + 1) {
          if (performance.now() - beganMs > 10_000) throw new Error(`Product ${id} stayed stale.`);
          await sleep(1);
        }
      }),
    );
    samples.push(performance.now() - beganMs);
  }
  return samples;
}

/** Writes at a fixed rate, and times each transaction until its last row's own tag is in the log. */
async function steadyLoad(servers: Servers, shop: Shop, kind: Kind, seconds: number) {
  const { engine, fired } = await openObserver({ redis: servers.redis.url });
  const sql = servers.connect(shop[kind].url, 4);
  const type = kind === 'mysql' ? 'Film' : 'Book';
  const sentMs = new Map<string, number>();
  const lags: number[] = [];
  engine.log.events.on('applied', (tags) => {
    for (const tag of tags) {
      if (sentMs.has(tag)) lags.push(performance.now() - sentMs.get(tag)!);
      sentMs.delete(tag);
    }
  });
  try {
    const rows = seconds * ROWS_PER_SECOND;
    const writes: Promise<unknown>[] = [];
    const beganMs = performance.now();
    for (let row = 0; row < rows; row += ROWS_PER_TRANSACTION) {
      const earlyMs = beganMs + (row / ROWS_PER_SECOND) * 1000 - performance.now();
      if (earlyMs > 0) await sleep(earlyMs);
      const last = (row % PRODUCTS) + ROWS_PER_TRANSACTION;
      sentMs.set(`${type}:${last}`, performance.now());
      writes.push(
        sql(
          `UPDATE products SET price = price + 1 WHERE id > ${last - ROWS_PER_TRANSACTION} AND id <= ${last}`,
        ),
      );
    }
    await Promise.all(writes);
    await pollUntil('the feed to catch up', async () => sentMs.size === 0 || fired.includes(type));
    if (fired.includes(type)) throw new Error(`The ${kind} feed fell behind, and fired ${type} whole.`);
    return { lags, perSecond: (rows / (performance.now() - beganMs)) * 1000 };
  } finally {
    await engine.close();
  }
}

const percentiles = (samples: number[]) => ({
  'p50 ms': rounded(quantile(samples, 0.5), 1),
  'p99 ms': rounded(quantile(samples, 0.99), 1),
  'max ms': rounded(quantile(samples, 1), 1),
});

/** Both databases, Redis, the fleet and the writer share this machine. */
export async function* changeFeed({ rounds, processes }: Settings): AsyncIterable<Report> {
  const servers = await startServers();
  let shop: Shop | undefined;
  try {
    shop = await startShop(servers, { ...processes, products: PRODUCTS, size: INSTANCES });
    const settle = () =>
      pollUntil(
        'the second deletes',
        async () => (await servers.redis.client.zcard('breakwater:{default}:pending')) === 0,
      );
    // Every write is to a row of its own, so that no second delete of an earlier one can stand in for it.
    let nextId = 1;
    const ids = () => Array.from({ length: WRITES_PER_ROUND }, () => (nextId++ % PRODUCTS) + 1);
    for (const kind of KINDS) await freshReads(shop, kind, ids());
    await settle();

    const samples: Record<Kind, number[]> = { postgres: [], mysql: [] };
    for (let round = 0; round < rounds; round++) {
      for (const kind of KINDS) samples[kind].push(...(await freshReads(shop, kind, ids())));
    }
    const worst = Math.max(...KINDS.map((kind) => quantile(samples[kind], 0.99)));
    yield {
      title: `From an UPDATE to a fresh read on all of ${INSTANCES} instances, ${rounds * WRITES_PER_ROUND} times each`,
      rows: Object.fromEntries(KINDS.map((kind) => [kind, percentiles(samples[kind])])),
      target: {
        figure: `The slower p99 is ${worst.toFixed(1)} ms`,
        goal: `under ${GOAL_MS} ms`,
        met: worst < GOAL_MS,
      },
    };

    const rows: Report['rows'] = {};
    for (const kind of KINDS) {
      await settle();
      const { lags, perSecond } = await steadyLoad(servers, shop, kind, rounds * SECONDS_PER_ROUND);
      rows[kind] = { 'rows/s': rounded(perSecond), ...percentiles(lags) };
    }
    const slowest = Math.min(...Object.values(rows).map((row) => row['rows/s']!));
    yield {
      title: `From an UPDATE to its tags in the log, at ${ROWS_PER_SECOND} rows a second in transactions of ${ROWS_PER_TRANSACTION}`,
      rows,
      target: {
        figure: `The slower feed took ${slowest} rows a second, up to its last tag`,
        goal: `within 2% of the ${ROWS_PER_SECOND} offered, with no tag widened`,
        met: slowest >= ROWS_PER_SECOND * 0.98,
      },
    };
  } finally {
    await shop?.fleet.stop();
    await servers.stop();
  }
}
