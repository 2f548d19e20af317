import type { Clock } from './clock';
import { deferred } from './promises';

export interface Watch {
  /** Ends at the next wake-up, or at once if one came since the last call. */
  sleep(atMostMs: number): Promise<void>;
  end(): void;
}

/** Sleepers by key. Watch before asking the store, or a wake-up that overtakes its reply is lost. */
export class Wakeups {
  private readonly watchers = new Map<string, Set<() => void>>();

  constructor(private readonly clock: Clock) {}

  watch(key: string): Watch {
    let woken = deferred();
    const wake = (): void => {
      woken.resolve();
    };
    const watchers = this.watchers.get(key) ?? new Set();
    this.watchers.set(key, watchers.add(wake));
    return {
      sleep: async (atMostMs) => {
        const cancel = this.clock.after(atMostMs, wake);
        await woken.promise;
        cancel();
        woken = deferred();
      },
      end: () => {
        if (watchers.delete(wake) && watchers.size === 0) this.watchers.delete(key);
      },
    };
  }

  wake(key: string): void {
    for (const wake of this.watchers.get(key) ?? []) wake();
  }

  wakeAll(): void {
    for (const key of this.watchers.keys()) this.wake(key);
  }
}
