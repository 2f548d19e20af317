import { join } from 'node:path';
import { startFleet } from '../../test/support/fleet';
import type { Report, Settings } from '../support/scenario';
import { rounded } from '../support/statistics';
import type worker from '../workers/bloomLoader';

const IDS = 1_000_000;
const PROBES = 100_000;

export async function* bloomLoad({ processes }: Settings): AsyncIterable<Report> {
  const fleet = await startFleet<typeof worker>({
    ...processes,
    worker: join(__dirname, '../workers/bloomLoader.ts'),
    size: 1,
    config: () => ({}),
  });
  try {
    const { loadMs, longestBlockMs, admitted } = await fleet.at(0).call.load(IDS, PROBES);
    yield {
      title: 'Loading 1 million ids into a Bloom filter',
      rows: { breakwater: { 'load ms': rounded(loadMs), 'missing ids admitted of 100,000': admitted } },
      target: {
        figure: `Longest block of the event loop ${rounded(longestBlockMs)} ms`,
        goal: 'at most 50 ms',
        met: longestBlockMs <= 50,
      },
    };
  } finally {
    await fleet.stop();
  }
}
