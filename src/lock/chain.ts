import { AsyncLocalStorage } from 'node:async_hooks';
import type { Share } from './share';

/** What one call holds while its work runs. */
export interface Frame {
  readonly outer: Frame | undefined;
  /** By key. Emptied when the work ends, so that what it left running holds nothing. */
  shares: ReadonlyMap<string, Share> | undefined;
}

export function shareIn(frame: Frame | undefined, key: string): Share | undefined {
  return frame && (frame.shares?.get(key) ?? shareIn(frame.outer, key));
}

/** Follows call chains. Before Node 24 that slows every promise, so it is on only while work runs under a lock. */
export class Chains {
  private readonly storage = new AsyncLocalStorage<Frame>();
  private running = 0;

  /** The innermost frame whose work has not ended. */
  current(): Frame | undefined {
    let frame = this.storage.getStore();
    while (frame && !frame.shares) frame = frame.outer;
    return frame;
  }

  async run<T>(frame: Frame, work: () => T | PromiseLike<T>): Promise<T> {
    this.running++;
    try {
      // Awaited inside, since a query builder does its work in `then`.
      return await this.storage.run(frame, async () => await work());
    } finally {
      frame.shares = undefined;
      if (--this.running === 0) this.storage.disable();
    }
  }
}
