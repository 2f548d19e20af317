import type { Position } from '../store/logStore';
import type { Clock } from '../support/clock';
import { BreakwaterError, isClientError } from '../support/errors';
import type { Entry } from './entry';
import type { Fetcher } from './fetcher';
import type { Flight, Flights, Outcome } from './flights';
import type { Judge } from './judge';
import type { L1 } from './l1';
import { isServable } from './lifetime';
import type { Read } from './read';
import type { Thawer } from './thaw';

/** After a background rebuild that failed, the next waits this long. */
const REFRESH_RETRY_MS = 1000;

export interface CacheParts {
  clock: Clock;
  judge: Judge;
  l1: L1;
  flights: Flights;
  fetcher: Fetcher;
  thawer: Thawer;
}

/** The key to try next if the entry was made for another variant of this read, or else undefined. */
function variantKey(read: Read, key: string, { variant }: Entry): string | undefined {
  const own = variant && read.variantOf(variant.aspects);
  return own === variant?.digest ? undefined : `${key} ${own as string}`;
}

/** Answers reads: from L1, from a load that is under way, or by leading one. */
export class Cache {
  constructor(private readonly parts: CacheParts) {}

  /** Returns the value itself on an L1 hit, and otherwise a promise. */
  read(read: Read): unknown {
    const { ready } = read.visit;
    return ready ? ready.then(() => this.lookUp(read, read.key)) : this.lookUp(read, read.key);
  }

  private lookUp(read: Read, key: string): unknown {
    const nowMs = this.parts.clock.now();
    const entry = read.policy.stored ? this.parts.l1.get(key, nowMs) : undefined;
    if (!entry || !isServable(entry, read.policy, nowMs)) return this.miss(read, key);
    return this.serve(read, key, entry, nowMs);
  }

  private serve(read: Read, key: string, entry: Entry, nowMs: number): unknown {
    const otherKey = variantKey(read, key, entry);
    if (otherKey !== undefined) return this.lookUp(read, otherKey);
    read.trail?.add(entry);
    if (nowMs >= entry.refreshAtMs) this.refresh(read, key, entry, nowMs);
    return this.parts.thawer.thaw(entry.value);
  }

  private refresh(read: Read, key: string, entry: Entry, nowMs: number): void {
    const { flights, fetcher } = this.parts;
    entry.refreshAtMs = nowMs + REFRESH_RETRY_MS;
    if (flights.find(key, read)) return;
    void flights.lead(key, read, () => fetcher.fetch(read, key, nowMs + read.policy.waitMs, true));
  }

  private async miss(read: Read, key: string): Promise<unknown> {
    const { clock } = this.parts;
    // Only what is hot already is recorded, which also keeps one-off queries out of memory.
    read.trail?.spoil();
    const outcome = await this.obtain(read, key);
    switch (outcome.kind) {
      case 'found':
        return this.serve(read, key, outcome.entry, clock.now());
      case 'built':
        await outcome.written;
        return outcome.value;
      case 'unshared':
        return outcome.value;
      case 'failed':
        return this.recover(read, key, outcome.error);
      case 'late': {
        const message = `${read.policy.field} was still being loaded after ${read.policy.waitMs / 1000} s.`;
        return this.recover(read, key, new BreakwaterError('ORIGIN_OVERLOADED', message));
      }
    }
  }

  /** Joins flights until one ends in something this caller may have, or the caller leads one. */
  private async obtain(read: Read, key: string): Promise<Outcome> {
    const { clock, flights, fetcher } = this.parts;
    const deadlineMs = clock.now() + read.policy.waitMs;
    for (let refusals = 0; refusals < 2;) {
      const flight = flights.find(key, read);
      if (!flight) return flights.lead(key, read, () => fetcher.fetch(read, key, deadlineMs, false));

      const outcome = await flights.join(flight, read, deadlineMs);
      const share = this.shareOf(outcome, flight, read);
      if (share) return share;
      if (outcome.kind === 'unshared') break;
      // The leader's refusal need not be this caller's. After two, taking turns would only add delay.
      if (outcome.kind === 'failed' && isClientError(outcome.error)) refusals++;
      if (outcome.kind === 'late' && clock.now() >= deadlineMs) {
        if (read.policy.singleFlight) return outcome;
        break;
      }
    }
    return fetcher.fetchAlone(read, key);
  }

  private shareOf(outcome: Outcome, flight: Flight, read: Read): Outcome | undefined {
    const { judge } = this.parts;
    const isFresh = (stamp: Position, tags?: () => readonly string[]): boolean =>
      (outcome.kind !== 'found' && judge.isLikeOwn(flight, read)) ||
      (!judge.isTooOld(flight.stamp, read) && judge.mayShare(stamp, tags, read));

    if (outcome.kind === 'failed')
      return !isClientError(outcome.error) && isFresh(flight.stamp) ? outcome : undefined;
    if (outcome.kind !== 'found' && outcome.kind !== 'built') return undefined;
    const { entry } = outcome;
    if (!isFresh(entry, () => entry.tags)) return undefined;
    // What was only just built needs no refresh, even if it has no lifetime.
    return outcome.kind === 'found' ? outcome : { kind: 'found', entry: { ...entry, refreshAtMs: Infinity } };
  }

  private recover(read: Read, key: string, error: unknown): unknown {
    const { clock, l1, thawer } = this.parts;
    const nowMs = clock.now();
    const entry = isClientError(error) ? undefined : l1.get(key, nowMs);
    if (!entry || nowMs >= entry.freshUntilMs + read.policy.staleIfErrorMs) throw error;
    const otherKey = variantKey(read, key, entry);
    return otherKey === undefined ? thawer.thaw(entry.value) : this.recover(read, otherKey, error);
  }
}
