import { join } from 'node:path';
import { startFleet, type Instance } from '../../test/support/fleet';
import { startRedis } from '../../test/support/redis';
import { alternate } from '../support/alternate';
import { httpLoad } from '../support/httpLoad';
import { categories, products } from '../support/products';
import type { Report, Settings } from '../support/scenario';
import { median, rounded, withRange } from '../support/statistics';
import type worker from '../workers/hotQueryServer';
import type { Config } from '../workers/hotQueryServer';

const REQUESTS = 2000;
const CONNECTIONS = 16;

const SHAPES = [
  {
    title: '20 products, one root resolver and plain properties',
    query: '{ products(first: 20) { id name description price stock } }',
    products: products.map(({ categoryId, ...product }) => product),
  },
  {
    title: '20 products, and a resolver for the category of each',
    query: '{ products(first: 20) { id name description price stock category { id name } } }',
    products: products.map(({ categoryId, ...product }) => ({
      ...product,
      category: categories[categoryId],
    })),
  },
];

type Shape = (typeof SHAPES)[number];
type Sample = Awaited<ReturnType<typeof measure>>;

async function measure({ call }: Instance<typeof worker>, { query, products }: Shape) {
  const port = await call.port();
  const expected = `${JSON.stringify({ data: { products } })}\n`;
  const before = await call.counters();
  const beganMs = performance.now();
  await httpLoad({
    port,
    body: JSON.stringify({ query }),
    expected,
    requests: REQUESTS,
    connections: CONNECTIONS,
  });
  const seconds = (performance.now() - beganMs) / 1000;
  const after = await call.counters();
  return {
    perSecond: REQUESTS / seconds,
    cpuMicros: (after.cpuMicros - before.cpuMicros) / REQUESTS,
    originCalls: after.originCalls - before.originCalls,
  };
}

function rowOf(samples: Sample[]) {
  return {
    'requests/s': rounded(median(samples.map(({ perSecond }) => perSecond))),
    'CPU µs/request': rounded(median(samples.map(({ cpuMicros }) => cpuMicros))),
    'origin calls': samples.reduce((sum, { originCalls }) => sum + originCalls, 0),
  };
}

interface Contest {
  names: [baseline: string, ours: string];
  configs(redis: string): [baseline: Config, ours: Config];
  /** The least speed ratio that meets the target. */
  least: number;
}

function reportOf({ names, least }: Contest, { title }: Shape, baseline: Sample[], ours: Sample[]): Report {
  const rows = { [names[0]]: rowOf(baseline), [names[1]]: rowOf(ours) };
  if (rowOf(ours)['origin calls'] > 0) throw new Error('The query was not hot: it reached the origin.');
  const byRate = ours.map(({ perSecond }, round) => perSecond / baseline[round]!.perSecond);
  const byCpu = ours.map(({ cpuMicros }, round) => baseline[round]!.cpuMicros / cpuMicros);
  const figure = `Speed ratio ${withRange(byRate)}; by CPU time ${withRange(byCpu)}`;
  return {
    title,
    rows,
    target: { figure, goal: `at least ${least.toFixed(2)}`, met: median(byRate) >= least },
  };
}

async function* compare({ rounds, processes }: Settings, contest: Contest): AsyncIterable<Report> {
  const redis = await startRedis();
  try {
    for (const shape of SHAPES) {
      // A process for each contender and shape, so that none runs code that V8 tuned for another.
      const fleet = await startFleet<typeof worker>({
        ...processes,
        worker: join(__dirname, '../workers/hotQueryServer.ts'),
        size: 2,
        config: (index) => contest.configs(redis.url)[index]!,
      });
      try {
        const { baseline, ours } = await alternate(['baseline', 'ours'], rounds, (name) =>
          measure(fleet.at(name === 'baseline' ? 0 : 1), shape),
        );
        yield reportOf(contest, shape, baseline, ours);
        for (const instance of fleet.instances) await instance.exit();
      } finally {
        await fleet.stop();
      }
    }
  } finally {
    await redis.stop();
  }
}

export const hotQuery = (settings: Settings) =>
  compare(settings, { names: ['no cache', 'breakwater'], configs: (redis) => [{}, { redis }], least: 1 });

export const metrics = (settings: Settings) =>
  compare(settings, {
    names: ['metrics off', 'metrics on'],
    configs: (redis) => [
      { redis, metrics: false },
      { redis, metrics: true },
    ],
    least: 0.97,
  });
