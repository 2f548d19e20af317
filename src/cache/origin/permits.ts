import { bulkhead } from 'cockatiel';
import type { BulkheadPolicy } from 'cockatiel';
import type { Cancel, Clock } from '../../support/clock';
import { deferred } from '../../support/promises';

export interface PermitLimits {
  readonly concurrency: number;
  readonly queue: number;
  readonly waitMs: number;
}

interface Permit {
  /** Undefined when it was granted at once. Resolves to false when it is refused. */
  readonly granted: Promise<boolean> | undefined;
  readonly release: () => void;
  loads: number;
}

/** Loads that hang must not use up the permits for good. */
const MAX_HOLD_MS = 60_000;

/**
 * Limits how many requests load from the origin at once. The loads of one request share a permit: counted
 * one by one, they would wait for each other, and a DataLoader's batch would be cut at the limit.
 */
export class Permits {
  private readonly bulkhead: BulkheadPolicy;
  private readonly permits = new WeakMap<object, Permit>();

  constructor(
    private readonly clock: Clock,
    private readonly limits: PermitLimits,
  ) {
    this.bulkhead = bulkhead(limits.concurrency, limits.queue);
  }

  async run<T>(request: object, refusal: () => Error, load: () => Promise<T>): Promise<T> {
    const permit = this.permits.get(request) ?? this.acquire();
    this.permits.set(request, permit);
    permit.loads++;
    try {
      if (permit.granted && !(await permit.granted)) throw refusal();
      return await load();
    } finally {
      if (--permit.loads === 0) {
        this.permits.delete(request);
        permit.release();
      }
    }
  }

  private acquire(): Permit {
    const [granted, released] = [deferred<boolean>(), deferred()];
    const refuse = (): void => {
      granted.resolve(false);
    };
    const atOnce = this.bulkhead.executionSlots > 0;
    let cancelTimer: Cancel | undefined = atOnce ? undefined : this.clock.after(this.limits.waitMs, refuse);
    this.bulkhead
      .execute(async () => {
        cancelTimer?.();
        cancelTimer = this.clock.later(MAX_HOLD_MS, released.resolve);
        granted.resolve(true);
        await released.promise;
        cancelTimer();
      })
      .catch(() => {
        cancelTimer?.();
        refuse();
      });
    return { granted: atOnce ? undefined : granted.promise, release: released.resolve, loads: 0 };
  }
}
