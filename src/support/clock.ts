export type Cancel = () => void;

/** Monotonic time only: nothing here may depend on a wall clock, which can jump. */
export interface Clock {
  now(): number;
  /** A timer that somebody is waiting for. */
  after(delayMs: number, run: () => void): Cancel;
  /** A timer that does not keep the process alive. */
  later(delayMs: number, run: () => void): Cancel;
}

function cancelOf(timer: NodeJS.Timeout): Cancel {
  return () => {
    clearTimeout(timer);
  };
}

export const systemClock: Clock = {
  now: () => performance.now(),
  after: (delayMs, run) => cancelOf(setTimeout(run, Math.ceil(delayMs))),
  later: (delayMs, run) => cancelOf(setTimeout(run, Math.ceil(delayMs)).unref()),
};

export function every(clock: Clock, periodMs: number, run: () => void): Cancel {
  const tick = (): void => {
    cancel = clock.later(periodMs, tick);
    run();
  };
  let cancel = clock.later(periodMs, tick);
  return () => {
    cancel();
  };
}
