import type { LockStore } from '../store/lockStore';
import type { Cancel, Clock } from '../support/clock';
import { BreakwaterError } from '../support/errors';
import { ignore } from '../support/promises';

export interface Lock {
  /** Greater than that of every earlier grant of this lock. The resource should refuse a smaller one. */
  readonly fence: number;
  /** Aborted when the lock is lost. */
  readonly signal: AbortSignal;
}

interface Granted {
  key: string;
  token: string;
  fence: number;
  leaseMs: number;
  /** When the attempt that won was sent. The lease cannot have begun earlier. */
  sentMs: number;
}

/** One grant of a lock, with the watchdog that renews it. */
export class Hold {
  private readonly lost = new AbortController();
  private leaseEndsMs: number;
  private cancelTimer: Cancel | undefined;
  private ended = false;

  constructor(
    private readonly store: LockStore,
    private readonly clock: Clock,
    private readonly grant: Granted,
  ) {
    this.leaseEndsMs = grant.sentMs + grant.leaseMs;
    this.watch(grant.sentMs);
  }

  async run<T>(work: (lock: Lock) => T | PromiseLike<T>): Promise<T> {
    const { signal } = this.lost;
    let result: T;
    try {
      result = await work({ fence: this.grant.fence, signal });
    } finally {
      await this.release();
    }
    signal.throwIfAborted();
    return result;
  }

  private async release(): Promise<void> {
    if (this.clock.now() >= this.leaseEndsMs) this.lose();
    this.ended = true;
    this.cancelTimer?.();
    // With the store out of reach, the lease still vouches for the work that was done.
    if ((await this.store.release(this.grant.key, this.grant.token).catch(ignore)) === false) this.lose();
  }

  private watch(fromMs: number): void {
    const dueMs = Math.min(fromMs + this.grant.leaseMs / 3, this.leaseEndsMs);
    this.cancelTimer = this.clock.later(dueMs - this.clock.now(), () => {
      this.renew();
    });
  }

  private renew(): void {
    const { key, token, leaseMs } = this.grant;
    const sentMs = this.clock.now();
    if (sentMs >= this.leaseEndsMs) {
      this.lose();
      return;
    }
    this.watch(sentMs);
    this.store.renew(key, token, leaseMs).then((held) => {
      if (this.ended) return;
      if (held) this.leaseEndsMs = Math.max(this.leaseEndsMs, sentMs + leaseMs);
      else this.lose();
    }, ignore);
  }

  private lose(): void {
    this.cancelTimer?.();
    this.lost.abort(
      new BreakwaterError('LOCK_LOST', 'The lock was lost before the work under it had ended.'),
    );
  }
}
