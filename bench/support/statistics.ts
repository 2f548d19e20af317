/** Interpolates between the two nearest values. */
export function quantile(values: readonly number[], share: number): number {
  const sorted = values.toSorted((a, b) => a - b);
  const position = (sorted.length - 1) * share;
  const below = sorted[Math.floor(position)]!;
  return below + (sorted[Math.ceil(position)]! - below) * (position % 1);
}

export const median = (values: readonly number[]) => quantile(values, 0.5);

export const rounded = (value: number, digits = 0) => Number(value.toFixed(digits));

/** The median with the range, which shows how far to trust it. */
export function withRange(values: readonly number[]): string {
  const [middle, low, high] = [0.5, 0, 1].map((share) => quantile(values, share).toFixed(2));
  return `${middle} (rounds: ${low} to ${high})`;
}
