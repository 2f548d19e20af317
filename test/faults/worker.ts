// One instance. It times its own answers, and sends them to the harness in batches.
import { createRequire } from 'node:module';
import type { RedisTarget } from '../../src/index';
import type { WorkerSetup } from '../support/fleet';
import type { Context, StartFront } from './fronts/front';
import { now, type Answer, type Request, type Span } from './history';
import { queryOf, READ_FIELDS, SECOND_DELETE_MS, typeDefs, type Item } from './shelf';
import { meterStalls } from './stallMeter';

const REPORT_MS = 20;

export interface WorkerConfig {
  /** The path of a front's module. */
  front: string;
  /** The directory of the build under test. */
  build: string;
  redis: string | RedisTarget;
  namespace: string;
}

export interface Report {
  answers: [operation: number, answer: Answer][];
  stalls: Span[];
  reach: { reachesRedis: boolean; atMs: number }[];
}

export interface Harness {
  read(operation: number): Promise<Item[]>;
  write(operation: number): Promise<Item>;
  report(report: Report): void;
}

const emptyReport = (): Report => ({ answers: [], stalls: [], reach: [] });

export default async function start({ library, parent, config }: WorkerSetup<WorkerConfig, Harness>) {
  let report = emptyReport();
  const flush = () => {
    const full = report;
    report = emptyReport();
    return parent.report(full);
  };
  const log = (message: string) => {
    const reachesRedis = message.includes('Redis is back');
    if (reachesRedis || message.includes('Redis is out of reach'))
      report.reach.push({ reachesRedis, atMs: now() });
    else console.warn(message);
  };

  const list = (_: unknown, __: unknown, { operation }: Context) => parent.read(operation);
  const one = async (_: unknown, __: unknown, { operation }: Context) =>
    (await parent.read(operation))[0] ?? null;
  const write = (_: unknown, __: unknown, { operation }: Context) => parent.write(operation);
  const startFront: StartFront = createRequire(__filename)(config.front).default;
  const front = await startFront({
    library,
    build: config.build,
    options: {
      redis: config.redis,
      namespace: config.namespace,
      delay: SECOND_DELETE_MS / 1000,
      logger: { info: log, warn: log },
    },
    typeDefs,
    resolvers: {
      Query: Object.fromEntries(READ_FIELDS.map((field) => [field, field === 'page' ? list : one])),
      Mutation: { create: write, update: write },
    },
  });

  const answer = async (operation: number, request: Request) => {
    const { query, variables } = queryOf(request);
    const fromMs = now();
    const response = await front(query, variables, { viewer: request.viewer, operation }).catch((error) => ({
      json: 'null',
      error: String(error),
      pending: false,
    }));
    report.answers.push([operation, { ...response, fromMs, toMs: now() }]);
  };

  meterStalls((stall) => report.stalls.push(stall));
  setInterval(() => void flush().catch(() => process.exit(1)), REPORT_MS);
  const RealDate = Date;

  return {
    flush,
    submit(batch: [operation: number, request: Request][]) {
      for (const [operation, request] of batch) void answer(operation, request);
    },
    /** Sets this process's wall clock off from the machine's, and returns what it then reads. */
    shiftWallClock(offsetMs: number) {
      const read = () => RealDate.now() + offsetMs;
      globalThis.Date = new Proxy(RealDate, {
        construct: (target, args, made) => Reflect.construct(target, args.length > 0 ? args : [read()], made),
        get: (target, name) => (name === 'now' ? read : Reflect.get(target, name)),
      });
      return new Date().getTime();
    },
  };
}
