export const BOUNDS_MS = [1, 2.5, 5, 10, 25, 50, 100, 250, 500, 1000, 2500, 10_000, Infinity];

/** Durations, counted in fixed buckets. */
export class Timings {
  /** For each of `BOUNDS_MS`, how many took at most that, and longer than the bound before it. */
  readonly buckets: number[] = BOUNDS_MS.map(() => 0);
  count = 0;
  totalMs = 0;

  add(ms: number): void {
    (this.buckets[BOUNDS_MS.findIndex((boundMs) => ms <= boundMs)] as number)++;
    this.count++;
    this.totalMs += ms;
  }
}
