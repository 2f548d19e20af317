import { createRequire } from 'node:module';
import { setTimeout as sleep } from 'node:timers/promises';
import { Redis } from 'ioredis';
import type { WorkerSetup } from '../../test/support/fleet';

// Its types cannot be reached through its export map.
const Redlock = createRequire(__filename)('redlock').default;

export type Contender = 'breakwater' | 'redlock' | 'redlock, 5 ms retries';

export interface Load {
  /** Each caller makes `calls` calls, one after the other. */
  callers: number;
  calls: number;
  /** The key for all, or none for a key per caller. */
  key?: string;
  workMs: number;
}

/** Every process on a machine reads the same monotonic clock. */
const nowMs = () => Number(process.hrtime.bigint()) / 1e6;

export default async function start({ library, config, index }: WorkerSetup<{ redis: string }, object>) {
  const breakwater = await library.createBreakwater({ viewer: () => null, redis: config.redis });
  const client = new Redis(config.redis);
  // `using` is redlock's counterpart of `withLock`: it renews, and gives a signal.
  const redlockWith = (settings: object) => {
    const redlock = new Redlock([client], { retryCount: -1, ...settings });
    return (key: string, work: () => unknown): Promise<unknown> => redlock.using([key], 30_000, work);
  };
  const contenders = {
    breakwater: (key: string, work: () => unknown) => breakwater.withLock(key, work, { wait: 600 }),
    redlock: redlockWith({}),
    'redlock, 5 ms retries': redlockWith({ retryDelay: 5, retryJitter: 5 }),
  };

  return {
    /** When each hold began and ended. */
    async run(contender: Contender, { callers, calls, key, workMs }: Load) {
      const holds: { index: number; fromMs: number; toMs: number }[] = [];
      const work = async () => {
        const fromMs = nowMs();
        if (workMs > 0) await sleep(workMs);
        holds.push({ index, fromMs, toMs: nowMs() });
      };
      await Promise.all(
        Array.from({ length: callers }, async (_, caller) => {
          for (let call = 0; call < calls; call++)
            await contenders[contender](key ?? `${index}:${caller}`, work);
        }),
      );
      return holds;
    },
  };
}
