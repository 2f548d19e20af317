import { LRUCache } from 'lru-cache';
import type { Reporter } from '../../support/reporter';
import { bySeverity } from '../finding';
import { avalanche } from './avalanche';
import { hotKey } from './hotKey';
import { missedInvalidation } from './missedInvalidation';
import { penetration } from './penetration';
import type { Diagnosis } from './rule';
import type { Traffic } from './traffic';
import { wideTags } from './wideTags';

const RULES = [penetration, hotKey, avalanche, wideTags, missedInvalidation];
const KEPT_MS = 15 * 60_000;
const MAX_INCIDENTS = 30;

export interface Incident extends Diagnosis {
  /** How long ago it was last seen. 0 while it lasts. */
  readonly endedMs: number;
}

export function subjectOf({ pattern, field }: Diagnosis): string {
  return `${pattern} ${field}`;
}

function worseOf(a: Diagnosis, b: Diagnosis): Diagnosis {
  return (bySeverity(a, b) || b.size - a.size) < 0 ? a : b;
}

/** What the rules find, kept for a while, since an operator often comes after the spike. */
export class Incidents {
  private readonly seen = new LRUCache<string, { diagnosis: Diagnosis; atMs: number }>({
    max: MAX_INCIDENTS,
  });
  private readonly loggedAtMs = new LRUCache<string, number>({ max: 1000 });
  private reviewedAtMs = 0;

  constructor(private readonly reporter: Reporter) {}

  review(traffic: Traffic, nowMs: number): void {
    const lastReviewMs = this.reviewedAtMs;
    this.reviewedAtMs = nowMs;
    for (const diagnosis of RULES.flatMap((rule) => rule(traffic))) {
      const subject = subjectOf(diagnosis);
      const before = this.seen.get(subject);
      // An incident is told by its peak, not by its last seconds.
      const peak = before && before.atMs >= lastReviewMs ? worseOf(before.diagnosis, diagnosis) : diagnosis;
      this.seen.set(subject, { diagnosis: peak, atMs: nowMs });
      // A shadow check logs its own finding.
      if (diagnosis.severity !== 'warning') continue;
      if (nowMs - (this.loggedAtMs.get(subject) ?? -Infinity) < KEPT_MS) continue;
      this.loggedAtMs.set(subject, nowMs);
      this.reporter.warn(`${diagnosis.title}. ${diagnosis.fix}`);
    }
  }

  list(): Incident[] {
    return [...this.seen.values()]
      .map(({ diagnosis, atMs }) => ({ ...diagnosis, endedMs: Math.round(this.reviewedAtMs - atMs) }))
      .filter(({ endedMs }) => endedMs < KEPT_MS);
  }
}
