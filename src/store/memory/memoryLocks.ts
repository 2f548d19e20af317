import type { Clock } from '../../support/clock';
import type { Grant, LockStore } from '../lockStore';

export class MemoryLocks implements LockStore {
  private readonly holders = new Map<string, { token: string; untilMs: number }>();
  private fence = 0;

  constructor(
    private readonly clock: Clock,
    private readonly announce: (key: string) => void,
  ) {}

  acquire(key: string, token: string, leaseMs: number): Promise<Grant> {
    const nowMs = this.clock.now();
    const remainingMs = (this.holders.get(key)?.untilMs ?? nowMs) - nowMs;
    if (remainingMs > 0) return Promise.resolve({ granted: false, remainingMs });
    this.holders.set(key, { token, untilMs: nowMs + leaseMs });
    // Counted from the wall clock's microseconds, so that fences still grow after a restart.
    this.fence = Math.max(this.fence + 1, Date.now() * 1000);
    return Promise.resolve({ granted: true, fence: this.fence });
  }

  renew(key: string, token: string, leaseMs: number): Promise<boolean> {
    const held = this.holds(key, token);
    if (held) this.holders.set(key, { token, untilMs: this.clock.now() + leaseMs });
    return Promise.resolve(held);
  }

  release(key: string, token: string): Promise<boolean> {
    const held = this.holds(key, token);
    if (this.holders.get(key)?.token === token) this.holders.delete(key);
    if (held) this.announce(key);
    return Promise.resolve(held);
  }

  private holds(key: string, token: string): boolean {
    const holder = this.holders.get(key);
    return holder?.token === token && holder.untilMs > this.clock.now();
  }
}
