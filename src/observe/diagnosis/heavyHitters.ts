const CAPACITY = 64;

/**
 * The Misra-Gries sketch. Any name with more than 1/65 of all additions is kept, and no count is too high.
 * An addition takes constant time on average, however many names there are.
 */
export class HeavyHitters {
  readonly counts = new Map<string, number>();

  add(name: string): void {
    const { counts } = this;
    const count = counts.get(name);
    if (count !== undefined || counts.size < CAPACITY) {
      counts.set(name, (count ?? 0) + 1);
      return;
    }
    for (const [other, left] of counts) {
      if (left === 1) counts.delete(other);
      else counts.set(other, left - 1);
    }
  }
}

/** The names with the greatest sums, greatest first. */
export function heaviest(
  parts: readonly Iterable<readonly [string, number]>[],
  most: number,
): [name: string, count: number][] {
  const sums = new Map<string, number>();
  for (const part of parts) for (const [name, count] of part) sums.set(name, (sums.get(name) ?? 0) + count);
  return [...sums].sort((a, b) => b[1] - a[1]).slice(0, most);
}
