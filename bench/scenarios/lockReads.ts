import { join } from 'node:path';
import { startFleet } from '../../test/support/fleet';
import { alternate } from '../support/alternate';
import type { Report, Settings } from '../support/scenario';
import { median, rounded, withRange } from '../support/statistics';
import type { default as worker, Situation } from '../workers/lockReader';

const READS = 5000;
const SITUATIONS = {
  'no lock ever taken': { lock: 'never', reentrant: true },
  'after a lock': { lock: 'released', reentrant: true },
  'while a lock is held': { lock: 'held', reentrant: true },
  'while held, reentrant: false': { lock: 'held', reentrant: false },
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
        figure: `Ratio after a lock ${withRange(ratios('after a lock'))}`,
        goal: 'at most 1.05',
        met: median(ratios('after a lock')) <= 1.05,
      },
    };
  } finally {
    await fleet.stop();
  }
}
