import type { Hold, Lock } from './hold';

/** What work is given. The signal is made on demand: it costs more than the rest of a grant's bookkeeping. */
export class GivenLock implements Lock {
  /** An own property, so that it survives a spread. One getter for all keeps these objects of one shape. */
  private static readonly signal = {
    enumerable: true,
    get(this: GivenLock): AbortSignal {
      const [first, second] = this.#holds;
      return (this.#signal ??=
        first && !second ? first.signal : AbortSignal.any(this.#holds.map((hold) => hold.signal)));
    },
  };

  declare readonly signal: AbortSignal;
  readonly #holds: readonly Hold[];
  readonly #frameName: string;
  #signal: AbortSignal | undefined;

  constructor(
    readonly fence: number,
    holds: readonly Hold[],
    frameName: string,
  ) {
    this.#holds = holds;
    this.#frameName = frameName;
    Object.defineProperty(this, 'signal', GivenLock.signal);
  }

  /** Undefined for anything but a lock that work was given. */
  static frameNameOf(lock: unknown): string | undefined {
    return lock instanceof GivenLock ? lock.#frameName : undefined;
  }
}
