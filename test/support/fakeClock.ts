import { setImmediate as nextTurn } from 'node:timers/promises';
import type { Clock } from '../../src/support/clock';

/** Lets everything run that waits for neither a timer nor a socket. */
export async function settle() {
  for (let turn = 0; turn < 3; turn++) await nextTurn();
}

export class FakeClock implements Clock {
  private nowMs = 0;
  private readonly timers = new Set<{ atMs: number; run: () => void }>();

  now() {
    return this.nowMs;
  }

  after(delayMs: number, run: () => void) {
    const timer = { atMs: this.nowMs + Math.max(0, delayMs), run };
    this.timers.add(timer);
    return () => void this.timers.delete(timer);
  }

  later(delayMs: number, run: () => void) {
    return this.after(delayMs, run);
  }

  get pendingTimers() {
    return this.timers.size;
  }

  /** Time passes, and each timer runs when it is due. `between` waits for what a timer set off. */
  async advance(ms: number, between: () => Promise<unknown> = settle) {
    const endMs = this.nowMs + ms;
    await between();
    for (;;) {
      const [next] = [...this.timers].filter(({ atMs }) => atMs <= endMs).sort((a, b) => a.atMs - b.atMs);
      if (!next) break;
      this.timers.delete(next);
      this.nowMs = Math.max(this.nowMs, next.atMs);
      next.run();
      await between();
    }
    this.nowMs = endMs;
  }

  /** Time passes and no timer runs, as in a paused process. */
  jump(ms: number) {
    this.nowMs += ms;
  }
}
