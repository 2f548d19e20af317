import type { LockStore } from '../store/lockStore';
import type { Store } from '../store/store';
import type { Clock } from '../support/clock';
import { digest, idSequence } from '../support/digest';
import { BreakwaterError } from '../support/errors';
import { ignore } from '../support/promises';
import { Wakeups } from '../support/wakeups';
import { Hold } from './hold';
import type { Lock } from './hold';
import { Turns } from './turns';

export interface LockTimes {
  readonly waitMs: number;
  readonly leaseMs: number;
}

export const DEFAULT_LOCK_TIMES: LockTimes = { waitMs: 5000, leaseMs: 30_000 };
export const MIN_LEASE_SECONDS = 0.05;
/** A release wakes the waiters. This is for when that signal is lost. */
const RETRY_MS = 250;

export class Locks {
  private readonly store: LockStore;
  private readonly nextToken = idSequence();
  private readonly turns: Turns;
  private readonly wakeups: Wakeups;

  constructor(
    store: Store,
    private readonly clock: Clock,
  ) {
    this.store = store.locks;
    this.turns = new Turns(clock);
    this.wakeups = new Wakeups(clock);
    store.signals.on('unlocked', (key) => {
      this.wakeups.wake(key);
    });
  }

  async run<T>(name: string, times: LockTimes, work: (lock: Lock) => T | PromiseLike<T>): Promise<T> {
    const key = digest(JSON.stringify(name));
    const deadlineMs = this.clock.now() + times.waitMs;
    const endTurn = await this.turns.take(key, times.waitMs);
    if (!endTurn) throw timeout(times);
    try {
      const hold = await this.acquire(key, times, deadlineMs);
      return await hold.run(work);
    } finally {
      endTurn();
    }
  }

  private async acquire(key: string, times: LockTimes, deadlineMs: number): Promise<Hold> {
    const token = this.nextToken();
    const watch = this.wakeups.watch(key);
    try {
      for (;;) {
        const sentMs = this.clock.now();
        const grant = await this.store.acquire(key, token, times.leaseMs).catch((cause: unknown) => {
          this.store.release(key, token).catch(ignore);
          throw new BreakwaterError('LOCK_UNAVAILABLE', 'The lock service is out of reach.', { cause });
        });
        if (grant.granted) {
          return new Hold(this.store, this.clock, {
            key,
            token,
            fence: grant.fence,
            sentMs,
            leaseMs: times.leaseMs,
          });
        }
        const leftMs = deadlineMs - this.clock.now();
        if (leftMs <= 0) throw timeout(times);
        await watch.sleep(Math.min(leftMs, grant.remainingMs, RETRY_MS * (0.5 + Math.random())));
      }
    } finally {
      watch.end();
    }
  }
}

function timeout({ waitMs }: LockTimes): BreakwaterError {
  return new BreakwaterError('LOCK_TIMEOUT', `The lock was still busy after ${waitMs / 1000} s.`);
}
