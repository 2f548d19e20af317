import { join } from 'node:path';
import { startFleet } from '../../test/support/fleet';
import { alternate } from '../support/alternate';
import type { Report, Settings } from '../support/scenario';
import { median, rounded, withRange } from '../support/statistics';
import type { default as worker, Situation } from '../workers/lockReader';

const READS = 5000;
const SITUATIONS = {
  'no lock ever taken': { lock: 'never' },
  'after a lock': { lock: 'released' },
  'while a lock is held': { lock: 'held' },
} satisfies Record<string, Situation>;
const NAMES = Object.keys(SITUATIONS) as (keyof typeof SITUATIONS)[];

export async function* lockReads({ processes, rounds }: Settings): AsyncIterable<Report> {
  // A process each, since promise hooks that were once on may leave a trace.
  const fleet = await startFleet<typeof worker>({
    ...processes,
    worker: join(__dirname, '../workers/lockReader.ts'),
    size: NAMES.length,
    config: (index) => SITUATIONS[NAMES[index]!],
  });
  try {
    const costs = await alternate(NAMES, rounds, (name) => fleet.at(NAMES.indexOf(name)).call.read(READS));
    const ratios = (name: (typeof NAMES)[number]) =>
      costs[name].map((cost, i) => cost / costs['no lock ever taken'][i]!);
    yield {
      title: 'What reentrancy costs a cached read of 20 objects with a promise each',
      rows: Object.fromEntries(
        NAMES.map((name) => [
          name,
          { 'CPU µs': rounded(median(costs[name]), 1), ratio: rounded(median(ratios(name)), 2) },
        ]),
      ),
      target: {
        figure: `Ratio while a lock is held ${withRange(ratios('while a lock is held'))}`,
        goal: 'at most 1.05',
        met: median(ratios('while a lock is held')) <= 1.05,
      },
    };
  } finally {
    await fleet.stop();
  }
}
