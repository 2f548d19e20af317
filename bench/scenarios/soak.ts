import { join } from 'node:path';
import { startFleet } from '../../test/support/fleet';
import { startRedis } from '../../test/support/redis';
import type { Report, Settings } from '../support/scenario';
import { rounded } from '../support/statistics';
import type worker from '../workers/itemServer';

const MINUTES = 10;
/** By now the entries expire as fast as they come, and the caps have been reached. */
const SETTLED_MINUTES = 3;
const MIB = 2 ** 20;

/** Two instances with the default limits, on keys, tags and locks that never come again. */
export async function* soak({ processes }: Settings): AsyncIterable<Report> {
  const redis = await startRedis();
  const fleet = await startFleet<typeof worker>({
    ...processes,
    nodeArgs: [...processes.nodeArgs, '--expose-gc'],
    worker: join(__dirname, '../workers/itemServer.ts'),
    size: 2,
    config: () => ({ ttl: 30, options: { redis: redis.url } }),
  });
  try {
    const rows: Report['rows'] = {};
    for (let minute = 1; minute <= MINUTES; minute++) {
      const usages = await Promise.all(
        fleet.instances.map(({ call, index }) => call.churn(index * 1e9, 60_000)),
      );
      const largest = (part: 'heapUsed' | 'rss') =>
        rounded(Math.max(...usages.map((usage) => usage[part])) / MIB);
      rows[`minute ${minute}`] = {
        'keys so far': usages.reduce((sum, { keys }) => sum + keys, 0),
        'heap MiB': largest('heapUsed'),
        'RSS MiB': largest('rss'),
        'Redis MiB': rounded(Number(/used_memory:(\d+)/.exec(await redis.client.info('memory'))![1]) / MIB),
      };
    }
    const settled = Object.values(rows).slice(SETTLED_MINUTES - 1);
    const growthOf = (column: string) => {
      const peak = (part: typeof settled) => Math.max(...part.map((row) => row[column]!));
      return peak(settled.slice(settled.length / 2)) / peak(settled.slice(0, settled.length / 2));
    };
    const [heap, stored] = [growthOf('heap MiB'), growthOf('Redis MiB')];
    yield {
      title: `${MINUTES} minutes of unique keys and tags`,
      rows,
      target: {
        figure: `Peak of minutes 7 to 10 over that of 3 to 6: heap ${heap.toFixed(2)}, Redis ${stored.toFixed(2)}`,
        goal: 'at most 1.1',
        met: Math.max(heap, stored) <= 1.1,
      },
    };
  } finally {
    await fleet.stop();
    await redis.stop();
  }
}
