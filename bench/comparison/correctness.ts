import {
  coldKey,
  forgottenScope,
  missingIds,
  queryShapes,
  stalledReader,
  writeThenRead,
  type Subject,
} from './checks';
import { inLanes } from './client';
import { reasonOf, within } from './deadline';
import { deploy, type Run } from './deployment';
import { federatedGateway, gateway, library } from './ours';
import { outage } from './outage';
import { apollo, apolloGateway, bentocache, hive, mercurius, yoga } from './peers';
import { figure, table } from './tables';

const CONTENDERS = [
  library,
  gateway,
  federatedGateway,
  apollo('Redis'),
  yoga('Redis'),
  mercurius('Redis'),
  bentocache(),
  apolloGateway('Redis'),
  hive('Redis', { tuned: true }),
];
const INSTANCES = 4;
const CHECK_SECONDS = 45;

const checksOf = (count: (full: number) => string) => ({
  [`Origin calls: ${count(1000)} requests, ${INSTANCES} processes, one cold key`]: coldKey,
  'Old value served after a reader stalls across a write': stalledReader,
  'Stale reads in write-then-read pairs': writeThenRead,
  '`me` leaks after one omission': forgottenScope,
  [`Origin calls for ${count(10_000)} missing ids`]: missingIds,
  [`Origin calls for ${count(200)} query shapes over 100 products`]: queryShapes,
});

/** These count and do not time, so the servers get every core, and two contenders go at once. */
export async function correctness(run: Run): Promise<string> {
  const scale = Math.min(run.scale, 1);
  const checks = checksOf((full) => figure(full * scale));
  const rows = CONTENDERS.filter(({ name }) => run.only.test(name)).map((contender) => ({
    contender,
    cells: [contender.name],
  }));
  const subjects = new Map<string[], Subject>();
  const failed = (error: unknown) => `failed: ${reasonOf(error)}`;
  const outcomeOf = (check: Promise<string>) => within(CHECK_SECONDS, 'The check', check).catch(failed);

  try {
    const waiting = rows.entries();
    await inLanes(2, async () => {
      for (const [index, { contender, cells }] of waiting) {
        try {
          const deployment = await deploy(contender, INSTANCES, run);
          const subject = { ...deployment, firstId: 50_000 + index * 200, scale };
          subjects.set(cells, subject);
          for (const check of Object.values(checks)) cells.push(await outcomeOf(check(subject)));
        } catch (error) {
          cells.push(failed(error));
        }
      }
    });
    // This one is mostly waiting, so all take it together.
    await Promise.all(
      [...subjects].map(async ([cells, subject]) =>
        cells.push(await outcomeOf(outage(subject, run.postgres))),
      ),
    );
  } finally {
    await Promise.all([...subjects.values()].map((subject) => subject.stop()));
  }
  const head = ['Contender', ...Object.keys(checks), 'Stale after a write during an outage'];
  return `### Correctness\n\n${table(
    head,
    rows.map(({ cells }) => cells),
  )}`;
}
