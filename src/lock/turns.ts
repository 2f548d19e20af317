import type { Clock } from '../support/clock';

/** Queues this process's callers per key, in order, so that only one of them at a time asks the store. */
export class Turns {
  private readonly queues = new Map<string, Set<() => void>>();

  constructor(private readonly clock: Clock) {}

  /** Resolves to the function that ends the turn, or to undefined if the turn did not come in time. */
  take(key: string, waitMs: number): Promise<(() => void) | undefined> {
    const end = (): void => {
      this.pass(key);
    };
    const queue = this.queues.get(key);
    if (!queue) {
      this.queues.set(key, new Set());
      return Promise.resolve(end);
    }
    return new Promise((resolve) => {
      const begin = (): void => {
        cancel();
        resolve(end);
      };
      const cancel = this.clock.after(waitMs, () => {
        queue.delete(begin);
        resolve(undefined);
      });
      queue.add(begin);
    });
  }

  private pass(key: string): void {
    const queue = this.queues.get(key);
    const [next] = queue ?? [];
    if (!next) {
      this.queues.delete(key);
      return;
    }
    queue?.delete(next);
    next();
  }
}
