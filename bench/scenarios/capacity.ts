import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { startFleet } from '../../test/support/fleet';
import { startRedis } from '../../test/support/redis';
import { orCleanUp } from '../../test/support/workspace';
import { alternate } from '../support/alternate';
import type { Report, Settings } from '../support/scenario';
import { median, quantile, rounded } from '../support/statistics';
import type worker from '../workers/invalidator';

const SIZES = { '1 instance': 1, '4 instances': 4, '16 instances': 16 };
const NAMES = Object.keys(SIZES) as (keyof typeof SIZES)[];
const CALLERS = 64;
const TURN_MS = 700;
/** Short, so that second deletes fall within the turn that caused them, and are counted. */
const DELAY_MS = 20;

async function startNamespace(size: number, { processes }: Settings) {
  let version = 0;
  const redis = await startRedis();
  const fleet = await orCleanUp(
    () =>
      startFleet<typeof worker>({
        ...processes,
        worker: join(__dirname, '../workers/invalidator.ts'),
        size,
        config: () => ({ redis: redis.url, delay: DELAY_MS / 1000 }),
        parent: () => ({ version: () => version }),
      }),
    redis.stop,
  );
  const calls = fleet.instances.map(({ call }) => call);

  async function cpuMicros() {
    const seconds = [...(await redis.client.info('cpu')).matchAll(/^used_cpu_(?:sys|user):([\d.]+)/gm)];
    const instances = await Promise.all(calls.map((call) => call.cpuMicros()));
    return {
      redis: seconds.reduce((sum, match) => sum + Number(match[1]) * 1e6, 0),
      instance: instances.reduce((sum, micros) => sum + micros, 0) / size,
    };
  }

  async function turn(writers: typeof calls, callers: number) {
    const [before, beganMs] = [await cpuMicros(), performance.now()];
    const each = writers.map((call) => call.invalidate(callers / writers.length, TURN_MS));
    const timesMs = (await Promise.all(each)).flat();
    const perSecond = (timesMs.length * 1000) / (performance.now() - beganMs);
    await sleep(5 * DELAY_MS);
    const after = await cpuMicros();
    return {
      'invalidations/s': perSecond,
      'median ms': median(timesMs),
      'p99 ms': quantile(timesMs, 0.99),
      'Redis CPU µs': (after.redis - before.redis) / timesMs.length,
      'CPU µs per instance': (after.instance - before.instance) / timesMs.length,
    };
  }

  return {
    async measure() {
      const sample = { alone: await turn(calls.slice(0, 1), 1), together: await turn(calls, CALLERS) };
      version++;
      await calls[0]!.invalidateRead();
      const versions = await Promise.all(calls.map((call) => call.read()));
      if (versions.some((read) => read !== version)) throw new Error('An invalidated entry was served.');
      // After the second delete, fill the entry for the next round to invalidate.
      await sleep(5 * DELAY_MS);
      await Promise.all(calls.map((call) => call.read()));
      return sample;
    },
    stop: () => fleet.stop().finally(redis.stop),
  };
}

function mediansOf(turns: Record<string, number>[]) {
  const digitsOf = (column: string) => (column.endsWith('ms') ? 2 : 0);
  const cellOf = (column: string) => rounded(median(turns.map((turn) => turn[column]!)), digitsOf(column));
  return Object.fromEntries(Object.keys(turns[0]!).map((column) => [column, cellOf(column)]));
}

export async function* capacity(settings: Settings): AsyncIterable<Report> {
  const namespaces: Awaited<ReturnType<typeof startNamespace>>[] = [];
  try {
    for (const name of NAMES) namespaces.push(await startNamespace(SIZES[name], settings));
    const samples = await alternate(NAMES, settings.rounds, (name) =>
      namespaces[NAMES.indexOf(name)]!.measure(),
    );
    const rowsOf = (load: 'alone' | 'together') =>
      Object.fromEntries(NAMES.map((name) => [name, mediansOf(samples[name].map((sample) => sample[load]))]));
    yield { title: 'One invalidation at a time', rows: rowsOf('alone') };
    yield { title: `${CALLERS} callers, spread over the instances`, rows: rowsOf('together') };
  } finally {
    await Promise.all(namespaces.map((namespace) => namespace.stop()));
  }
}
