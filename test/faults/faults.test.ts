// The short form. docs/fault-harness.md has the method.
import { check } from './check/check';
import { coverageOf } from './check/coverage';
import { cluster } from './faults/cluster';
import type { Topology } from './faults/fault';
import { sentinel } from './faults/sentinel';
import { standalone } from './faults/standalone';
import { runRound } from './round';

const seed = Number(process.env.FAULTS_SEED ?? 1);
const TIMEOUT_MS = 180_000;

async function survive(topology: Topology<any>, calmMs: number): Promise<Record<string, number>> {
  const { history, unrecovered } = await runRound(topology, { seed, rate: 1000, calmMs });
  expect(check(history).slice(0, 20)).toEqual([]);
  expect(unrecovered).toEqual([]);
  expect(new Set(history.injections.map(({ name }) => name))).toEqual(new Set(Object.keys(topology.faults)));
  return coverageOf(history);
}

describe(`with seed ${seed}, the promises hold`, () => {
  test(
    'through the faults of one Redis and of the instances',
    async () => {
      const coverage = await survive(standalone, 3000);
      expect(Object.keys(coverage).filter((what) => coverage[what] === 0)).toEqual([]);
    },
    TIMEOUT_MS,
  );

  test.each([
    ['a Sentinel failover', sentinel],
    ['Cluster failovers and a slot migration', cluster],
  ])(
    'through %s',
    async (_, topology) => {
      const coverage = await survive(topology, 1000);
      expect(coverage['hits on what another instance loaded']).toBeGreaterThan(100);
      expect(coverage.updates).toBeGreaterThan(20);
      expect(coverage['keys checked for an expiry']).toBeGreaterThan(20);
    },
    TIMEOUT_MS,
  );
});
