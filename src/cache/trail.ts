import type { Entry } from './entry';

/** The entries that a response was made from. The response is as valid as the weakest of them. */
export class Trail {
  readonly tags = new Set<string>();
  /** The read that a hit on the response is counted as. */
  first: { readonly field: string; readonly id: string; readonly isNull: boolean } | undefined;
  epoch: string | undefined;
  seq = Infinity;
  untilMs = Infinity;
  /** Something in the response came from no entry. */
  spoiled = false;

  add(entry: Entry, field: string): void {
    if (this.spoiled || entry.epoch !== (this.epoch ??= entry.epoch)) {
      this.spoil();
      return;
    }
    this.first ??= { field, id: entry.id, isNull: entry.isNull };
    for (const tag of entry.tags) this.tags.add(tag);
    this.seq = Math.min(this.seq, entry.seq);
    // It ends when the entry wants a refresh, since only a read of the entry sets that off.
    this.untilMs = Math.min(this.untilMs, entry.refreshAtMs, entry.freshUntilMs);
  }

  spoil(): void {
    this.spoiled = true;
  }
}
