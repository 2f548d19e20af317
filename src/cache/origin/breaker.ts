import { circuitBreaker, CircuitState, ConsecutiveBreaker, handleType } from 'cockatiel';
import type { CircuitBreakerPolicy } from 'cockatiel';
import type { Clock } from '../../support/clock';
import { BreakwaterError, isClientError } from '../../support/errors';
import { deferred } from '../../support/promises';

export interface BreakerLimits {
  /** How many requests in a row must fail. */
  readonly failures: number;
  /** How long nothing at all is tried after a failure, once it is open. */
  readonly pauseMs: number;
}

/** A trial that takes longer than this no longer keeps the next from starting. */
const TRIAL_MS = 5000;
/** Others wait for a trial's verdict while it is this young, since bad input alone may have opened the breaker. */
const GRACE_MS = 250;

interface Trial {
  readonly request: object;
  readonly sinceMs: number;
  readonly abandon: () => void;
  /** Resolves with the verdict, or when the grace is over. */
  readonly graceEnded: Promise<void>;
}

class Failure extends Error {}

/**
 * One field's circuit breaker. While open it lets one request through at a time, and the first success closes
 * it. So a resolver that throws for bad input never costs a lone good request its answer.
 */
export class Breaker {
  private readonly circuit: CircuitBreakerPolicy;
  /** One request with many aliases is one failure. */
  private readonly failed = new WeakSet<object>();
  private openedMs = -Infinity;
  private trial: Trial | undefined;

  constructor(
    private readonly clock: Clock,
    private readonly limits: BreakerLimits,
  ) {
    this.circuit = circuitBreaker(handleType(Failure), {
      breaker: new ConsecutiveBreaker(limits.failures),
      // The library would time the pause on the wall clock, which can jump.
      halfOpenAfter: -Infinity,
    });
    this.circuit.onBreak(() => (this.openedMs = clock.now()));
  }

  get isOpen(): boolean {
    return this.circuit.state !== CircuitState.Closed;
  }

  async run<T>(request: object, refusal: () => Error, load: () => Promise<T>): Promise<T> {
    const { state } = this.circuit;
    if (state === CircuitState.Closed) return this.execute(request, load);
    const nowMs = this.clock.now();
    if (state === CircuitState.Open && nowMs >= this.openedMs + this.limits.pauseMs)
      return this.attempt(request, load);
    if (state === CircuitState.HalfOpen && this.trial) {
      // The trial's other loads go with it, since they may be one batch.
      if (this.trial.request === request) return load();
      if (nowMs >= this.trial.sinceMs + TRIAL_MS) this.trial.abandon();
      if (nowMs < this.trial.sinceMs + GRACE_MS) {
        await this.trial.graceEnded;
        if (!this.isOpen) return this.execute(request, load);
      }
    }
    throw refusal();
  }

  private attempt<T>(request: object, load: () => Promise<T>): Promise<T> {
    this.failed.delete(request);
    const loading = load();
    const grace = deferred();
    const cancelTimer = this.clock.after(GRACE_MS, grace.resolve);
    const verdict = new Promise<T>((resolve, reject) => {
      const abandon = (): void => {
        reject(new Error('The trial took too long'));
      };
      this.trial = { request, abandon, sinceMs: this.clock.now(), graceEnded: grace.promise };
      loading.then(resolve, reject);
    });
    const afterVerdict = (): Promise<T> => {
      cancelTimer();
      grace.resolve();
      return loading;
    };
    return this.execute(request, () => verdict).then(afterVerdict, afterVerdict);
  }

  private execute<T>(request: object, load: () => Promise<T>): Promise<T> {
    const judged = (): Promise<T> =>
      load().catch((cause: unknown) => {
        // A busy lock says nothing about the origin.
        if (isClientError(cause) || cause instanceof BreakwaterError || this.failed.has(request)) throw cause;
        this.failed.add(request);
        throw new Failure('The origin failed', { cause });
      });
    return this.circuit.execute(judged).catch((error: unknown) => {
      throw error instanceof Failure ? error.cause : error;
    });
  }
}
