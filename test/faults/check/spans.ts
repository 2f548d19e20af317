import type { Span } from '../history';

export const overlaps = (a: Span, b: Span): boolean => a.fromMs <= b.toMs && b.fromMs <= a.toMs;

export const extended = ({ fromMs, toMs }: Span, byMs: number): Span => ({ fromMs, toMs: toMs + byMs });

/** The length of `span` that none of the others covers. */
export function uncoveredMs(span: Span, others: readonly Span[]): number {
  let uncovered = 0;
  let reachedMs = span.fromMs;
  for (const other of others.filter((each) => overlaps(each, span)).sort((a, b) => a.fromMs - b.fromMs)) {
    uncovered += Math.max(0, other.fromMs - reachedMs);
    reachedMs = Math.max(reachedMs, other.toMs);
  }
  return uncovered + Math.max(0, span.toMs - reachedMs);
}
