import { join } from 'node:path';
import { startFleet, type Fleet } from '../../test/support/fleet';
import { startRedis } from '../../test/support/redis';
import { alternate } from '../support/alternate';
import type { Report, Settings } from '../support/scenario';
import { median, quantile, rounded, withRange } from '../support/statistics';
import type worker from '../workers/mutationServer';

const INSTANCES = 4;
const MUTATIONS = 200;
const CONTENDERS = ['no cache', 'breakwater'] as const;

async function measure(
  fleet: Fleet<typeof worker>,
  name: (typeof CONTENDERS)[number],
  row: { stock: number },
) {
  const timesMs: number[] = [];
  for (let i = 0; i < MUTATIONS; i++) {
    const stock = ++row.stock;
    const { answer, tookMs } = await fleet.at(i % INSTANCES).call.write(name, stock);
    timesMs.push(tookMs);
    // Untimed. It also refills the entry, so that every mutation has something to invalidate.
    const read = await fleet.at((i + 1) % INSTANCES).call.read(name);
    if (answer !== stock || read !== stock) {
      throw new Error(`Wrong answer: wrote ${stock}, was told ${answer}, and then read ${read}.`);
    }
  }
  return timesMs;
}

function rowOf(rounds: number[][]) {
  return {
    'median ms': rounded(median(rounds.map(median)), 2),
    'p99 ms': rounded(quantile(rounds.flat(), 0.99), 2),
  };
}

export async function* mutation({ rounds, processes }: Settings): AsyncIterable<Report> {
  const row = { stock: 0 };
  const redis = await startRedis();
  let fleet: Fleet<typeof worker> | undefined;
  try {
    fleet = await startFleet<typeof worker>({
      ...processes,
      worker: join(__dirname, '../workers/mutationServer.ts'),
      size: INSTANCES,
      config: () => ({ redis: redis.url }),
      parent: () => ({ stock: () => row.stock }),
    });
    const samples = await alternate(CONTENDERS, rounds, (name) => measure(fleet!, name, row));
    const { 'no cache': baseline, breakwater: ours } = samples;
    const addedMs = ours.map((timesMs, round) => median(timesMs) - median(baseline[round]!));
    yield {
      title: `one at a time, on ${INSTANCES} instances`,
      rows: { 'no cache': rowOf(baseline), breakwater: rowOf(ours) },
      target: { figure: `Added ms: ${withRange(addedMs)}`, goal: 'under 5', met: median(addedMs) < 5 },
    };
    for (const instance of fleet.instances) await instance.exit();
  } finally {
    await fleet?.stop();
    await redis.stop();
  }
}
