import type { Bid } from '../store/lockStore';
import type { LockService } from '../store/store';
import { idSequence } from '../support/digest';
import { codeOf } from '../support/errors';
import { Wakeups } from '../support/wakeups';
import { Hold, trustedMs } from './hold';
import type { Granted, HoldParts } from './hold';
import { Releases } from './releases';
import { Turns } from './turns';
import { closed, timedOut, unavailable } from './wait';
import type { Wait } from './wait';

/** A release wakes the next waiter. This is for when that signal is lost, and keeps the waiter's place. */
const RETRY_MS = 250;
/** A handover within the process takes one round trip in place of two. Past either limit, others go first. */
const STREAK_GRANTS = 16;
const STREAK_MS = 10;

export type Terms = Omit<Granted, 'token' | 'fence' | 'sentMs'>;

interface Streak {
  readonly grants: number;
  readonly sinceMs: number;
}

/** A lock whose holder has finished, for the next caller in this process to take over. */
interface Baton {
  readonly from: Granted;
  readonly streak: Streak;
  /** Tells that holder whether it had the lock to the end. */
  readonly settle: (held: boolean) => void;
}

/** Gets single locks from the store. Only the first of this process's callers for a key asks. */
export class Grants {
  readonly holds = new Set<Hold>();
  private readonly nextToken = idSequence();
  private readonly turns: Turns<Baton>;
  private readonly wakeups: Wakeups;
  private readonly releases: Releases;
  private stopped = false;

  constructor(
    private readonly parts: HoldParts,
    signals: LockService['signals'],
  ) {
    this.turns = new Turns(parts.clock);
    this.wakeups = new Wakeups(parts.clock);
    this.releases = new Releases(parts.store, parts.clock);
    signals.on('unlocked', (key) => {
      this.wakeups.wake(key);
    });
  }

  async take(terms: Terms, wait: Wait): Promise<Hold> {
    const { clock, events } = this.parts;
    const askedMs = clock.now();
    try {
      return await this.bid(terms, wait);
    } catch (error) {
      if (codeOf(error) === 'LOCK_TIMEOUT') events.emit('timedOut', terms.name);
      throw error;
    } finally {
      events.emit('waited', terms.name, clock.now() - askedMs);
    }
  }

  private async bid(terms: Terms, wait: Wait): Promise<Hold> {
    if (this.stopped) throw closed();
    const { key, leaseMs } = terms;
    const { clock, store } = this.parts;
    const turn = this.turns.take(key, wait);
    let baton = turn && (await turn);
    const token = this.nextToken();
    // Before the first bid, since a release may overtake its reply.
    const watch = this.wakeups.watch(key);
    const abort = (): void => this.wakeups.wake(key);
    wait.signal?.addEventListener('abort', abort);
    let ticket: number | undefined;
    let isKnownToStore = false;
    try {
      for (;;) {
        this.throwIfStopped(wait);
        const sentMs = clock.now();
        const waits = sentMs < wait.deadlineMs;
        const bid: Bid = { key, token, leaseMs, waits, ticket, replaces: baton?.from.token };
        const grant = await store.acquire(bid).catch((cause: unknown) => {
          isKnownToStore = true;
          throw unavailable(cause);
        });
        isKnownToStore ||= waits || grant.granted;
        const streak = grant.granted && grant.replaced ? baton?.streak : undefined;
        baton?.settle(streak !== undefined);
        baton = undefined;

        this.throwIfStopped(wait);
        const nowMs = clock.now();
        if (grant.granted) {
          if (nowMs >= sentMs + trustedMs(leaseMs))
            throw unavailable(new Error('The reply outlasted the lease'));
          return this.hold({ token, sentMs, fence: grant.fence, ...terms }, streak);
        }
        if (nowMs >= wait.deadlineMs) throw timedOut(wait);
        ticket = grant.ticket;
        await watch.sleep(Math.min(wait.deadlineMs - nowMs, grant.retryMs, RETRY_MS * (0.5 + Math.random())));
      }
    } catch (error) {
      if (baton) {
        // Our bid may have replaced that holder, so the store's answer says nothing about it.
        void this.releases.send(baton.from);
        baton.settle(true);
      }
      if (isKnownToStore) void this.releases.send({ key, token, leaseMs });
      this.turns.pass(key);
      throw error;
    } finally {
      watch.end();
      wait.signal?.removeEventListener('abort', abort);
    }
  }

  /** Refuses those who wait, and those who come. */
  stop(): void {
    this.stopped = true;
    this.turns.refuseAll(closed());
    this.wakeups.wakeAll();
  }

  close(): Promise<void> {
    for (const hold of this.holds) hold.lose('its instance closed');
    return this.releases.close();
  }

  private throwIfStopped(wait: Wait): void {
    if (this.stopped) throw closed();
    wait.signal?.throwIfAborted();
  }

  private hold(grant: Granted, before: Streak = { grants: 0, sinceMs: grant.sentMs }): Hold {
    const { clock, store, events } = this.parts;
    const streak = { grants: before.grants + 1, sinceMs: before.sinceMs };
    const hold = new Hold(this.parts, grant, (intact) => {
      this.holds.delete(hold);
      events.emit('released', grant.name, clock.now() - grant.sentMs);
      const mayKeep = streak.grants < STREAK_GRANTS && clock.now() - streak.sinceMs < STREAK_MS;
      if (intact && mayKeep && store.handsOver && this.turns.hasWaiters(grant.key)) {
        return new Promise((settle) => this.turns.pass(grant.key, { from: grant, streak, settle }));
      }
      const released = this.releases.send(grant);
      this.turns.pass(grant.key);
      return released;
    });
    this.holds.add(hold);
    events.emit('granted', grant.name);
    return hold;
  }
}
