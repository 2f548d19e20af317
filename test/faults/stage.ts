import { join, resolve } from 'node:path';
import { ChannelClosedError } from '../support/channel';
import { startFleet, type Fleet } from '../support/fleet';
import { pollUntil } from '../support/pollUntil';
import { Database } from './database';
import { emptyHistory, HARNESS, now, type Harm, type Injection, type Request } from './history';
import type { Random } from './random';
import { meterStalls } from './stallMeter';
import type worker from './worker';
import type { Report, WorkerConfig } from './worker';
import { createWorkload } from './workload';

export const NAMESPACE = 'faults';
const FLEET_SIZE = 3;
const TICK_MS = 5;
const DRAIN_MS = 15_000;
export const MAX_UNANSWERED = 600;
/** More writes than this would leave no row alone long enough for a lost delete to show. */
const WRITES_PER_SECOND = 50;
/** At a low rate, more than this would leave few reads to be hits. */
const MAX_WRITE_SHARE = 0.05;

export interface StageOptions {
  /** Operations per second, for the whole fleet. */
  rate: number;
  /** Past this an instance gets no more, so that a slow machine lowers the rate and builds no backlog. */
  maxUnanswered?: number;
  /** The path of a front's module. Default: fronts/library.ts. */
  front?: string | undefined;
  /** The directory of the build under test. Default: src/. */
  library?: string | undefined;
}

/** A fleet under load, and the record of all that happens to it. */
export class Stage {
  readonly history = emptyHistory();
  readonly database: Database;
  readonly random: Random;
  fleet!: Fleet<typeof worker>;
  /** By the index of each live instance. */
  private readonly unanswered = new Map<number, number>();
  private readonly nextRequest: () => Request;
  private readonly routing: Random;
  private traffic: NodeJS.Timeout | undefined;
  private stopMeter: (() => void) | undefined;

  constructor(
    private readonly options: StageOptions,
    random: Random,
  ) {
    this.database = new Database(this.history, random.fork());
    this.nextRequest = createWorkload(
      random.fork(),
      Math.min(WRITES_PER_SECOND / options.rate, MAX_WRITE_SHARE),
    );
    this.routing = random.fork();
    this.random = random.fork();
  }

  get live(): number[] {
    return [...this.unanswered.keys()];
  }

  async start(redisOf: (instance: number) => WorkerConfig['redis']): Promise<void> {
    const { front = join(__dirname, 'fronts/library.ts'), library, rate } = this.options;
    const { maxUnanswered = MAX_UNANSWERED } = this.options;
    const build = resolve(library ?? join(__dirname, '../../src'));
    this.fleet = await startFleet<typeof worker>({
      worker: join(__dirname, 'worker.ts'),
      size: FLEET_SIZE,
      library,
      env: { NODE_ENV: 'production' },
      config: (instance) => ({ front, build, redis: redisOf(instance), namespace: NAMESPACE }),
      parent: (instance) => ({
        read: (operation) => this.database.read(operation),
        write: (operation) => this.database.write(operation),
        report: (report) => this.record(instance, report),
      }),
    });
    for (const { index } of this.fleet.instances) this.unanswered.set(index, 0);
    this.stopMeter = meterStalls((stall) => this.history.stalls.push({ ...stall, instance: HARNESS }));

    let lastMs = now();
    this.traffic = setInterval(() => {
      const elapsedMs = Math.min(now() - lastMs, 10 * TICK_MS);
      lastMs = now();
      const instance = this.routing.pick(this.live);
      if (this.unanswered.get(instance)! >= maxUnanswered) return;
      this.send(instance, Array.from({ length: Math.round((rate * elapsedMs) / 1000) }, this.nextRequest));
    }, TICK_MS);
  }

  /** Returns the index of the first operation. */
  send(instance: number, requests: Request[]): number {
    const { operations } = this.history;
    const first = operations.length;
    const sentMs = now();
    for (const request of requests) operations.push({ ...request, instance, sentMs });
    this.unanswered.set(instance, this.unanswered.get(instance)! + requests.length);
    const batch = requests.map((request, i): [number, Request] => [first + i, request]);
    // What an ended process never answered shows in the history.
    this.fleet
      .at(instance)
      .call.submit(batch)
      .catch((error) => {
        if (!(error instanceof ChannelClosedError)) throw error;
      });
    return first;
  }

  /** Records a fault around `inject`, which calls `healing` just before it begins to undo a certain outage. */
  async inject(
    name: string,
    harm: Harm,
    instances: number[],
    inject: (healing: () => void) => Promise<unknown>,
  ): Promise<Injection> {
    const fromMs = now();
    const injection = { name, harm, instances, fromMs, healingMs: fromMs, toMs: Infinity };
    this.history.injections.push(injection);
    await inject(() => (injection.healingMs = now()));
    injection.toMs = now();
    return injection;
  }

  kill(name: string, instance: number): Promise<Injection> {
    this.unanswered.delete(instance);
    return this.inject(name, 'death', [instance], () => this.fleet.at(instance).kill());
  }

  async addInstance(): Promise<void> {
    this.unanswered.set((await this.fleet.add()).index, 0);
  }

  /** Ends the traffic and collects the last answers. The checker reports those that do not come. */
  async drain(): Promise<void> {
    clearInterval(this.traffic);
    const deadlineMs = now() + DRAIN_MS;
    await pollUntil(
      'the last answers',
      async () => now() > deadlineMs || [...this.unanswered.values()].every((count) => count === 0),
    );
    await Promise.all(this.live.map((instance) => this.fleet.at(instance).call.flush()));
  }

  async stop(): Promise<void> {
    clearInterval(this.traffic);
    this.stopMeter?.();
    await this.fleet?.stop();
  }

  private record(instance: number, { answers, stalls, reach }: Report): void {
    const { history, unanswered } = this;
    for (const [operation, answer] of answers) history.operations[operation]!.answer = answer;
    if (unanswered.has(instance)) unanswered.set(instance, unanswered.get(instance)! - answers.length);
    for (const stall of stalls) history.stalls.push({ ...stall, instance });
    for (const { reachesRedis, atMs } of reach) {
      const open = history.outages.find((outage) => outage.instance === instance && outage.toMs === Infinity);
      if (open) open.toMs = atMs;
      if (!reachesRedis) history.outages.push({ instance, fromMs: atMs, toMs: Infinity });
    }
  }
}
