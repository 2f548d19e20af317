import { crc32 } from 'node:zlib';
import { MIB } from '../support/bytes';
import type { Entry } from './entry';
import type { Frozen } from './frozen';
import type { Variant } from './read';

const SEGMENT_BYTES = 2 * MIB;
/** The rest of the budget is left for the index. */
const SEGMENT_SHARE = 0.8;
/** One Map holds at most 2^24 keys, and blocks the process while it grows. */
const SHARDS = 64;
/** Records start at multiples of this, so that an address stays a small integer. */
const ALIGNMENT = 8;

/** Where each part of a record lies. */
const [HASH, END, SEQ, BUILT, REFRESH, FRESH, EXPIRES, TEXT] = [0, 4, 8, 16, 24, 32, 40, 48];

type Text = [
  key: string,
  id: string,
  epoch: string,
  bytes: number,
  tags: readonly string[],
  variant: Variant | null,
  value: Frozen,
];

class Segment {
  readonly bytes = Buffer.allocUnsafeSlow(SEGMENT_BYTES);
  readonly view = new DataView(this.bytes.buffer);
  used = 0;
}

const aligned = (offset: number): number => Math.ceil(offset / ALIGNMENT) * ALIGNMENT;

/**
 * Entries as bytes outside the heap, in a ring that overwrites the oldest. Each garbage collection costs more in a
 * larger heap, so a million entries kept as objects would slow every request of the process.
 */
export class PackedEntries {
  private readonly segments: Segment[] = [];
  private readonly maxSegments: number;
  /** From a key's hash to its record. Of two keys with one hash, the later pushes out the earlier. */
  private readonly shards = Array.from({ length: SHARDS }, () => new Map<number, number>());
  private head = -1;

  constructor(maxBytes: number) {
    this.maxSegments = Math.floor((maxBytes * SEGMENT_SHARE) / SEGMENT_BYTES);
  }

  get bytes(): number {
    return (this.segments.length * SEGMENT_BYTES) / SEGMENT_SHARE;
  }

  /** A copy. `inspect` may stamp it anew, and that stamp is kept. */
  get(key: string, inspect: (entry: Entry) => unknown): Entry | undefined {
    if (this.head < 0) return undefined;
    const hash = crc32(key) | 0;
    const address = this.shardOf(hash).get(hash);
    if (address === undefined) return undefined;
    const { bytes, view } = this.segments[Math.floor((address * ALIGNMENT) / SEGMENT_BYTES)] as Segment;
    const at = (address * ALIGNMENT) % SEGMENT_BYTES;
    const text = bytes.toString('utf8', at + TEXT, view.getUint32(at + END));
    const [ownKey, id, epoch, size, tags, variant, value] = JSON.parse(text) as Text;
    if (ownKey !== key) return undefined;
    const entry: Entry = {
      id,
      value,
      isNull: false,
      tags,
      variant: variant ?? undefined,
      epoch,
      seq: view.getFloat64(at + SEQ),
      builtAtMs: view.getFloat64(at + BUILT),
      refreshAtMs: view.getFloat64(at + REFRESH),
      freshUntilMs: view.getFloat64(at + FRESH),
      expiresAtMs: view.getFloat64(at + EXPIRES),
      bytes: size,
    };
    inspect(entry);
    view.setFloat64(at + SEQ, entry.seq);
    return entry;
  }

  /** One that is larger than a segment is not kept. */
  add(key: string, entry: Entry): void {
    if (this.maxSegments === 0) return;
    const { id, epoch, bytes, tags, variant = null, value } = entry;
    const text = JSON.stringify([key, id, epoch, bytes, tags, variant, value] satisfies Text);
    const length = TEXT + Buffer.byteLength(text);
    if (length > SEGMENT_BYTES) return;
    const segment = this.segmentWith(length);
    const { view, used: at } = segment;
    const hash = crc32(key) | 0;
    view.setInt32(at + HASH, hash);
    view.setUint32(at + END, at + length);
    view.setFloat64(at + SEQ, entry.seq);
    view.setFloat64(at + BUILT, entry.builtAtMs);
    view.setFloat64(at + REFRESH, entry.refreshAtMs);
    view.setFloat64(at + FRESH, entry.freshUntilMs);
    view.setFloat64(at + EXPIRES, entry.expiresAtMs);
    segment.bytes.write(text, at + TEXT);
    segment.used = aligned(at + length);
    this.shardOf(hash).set(hash, this.addressOf(at));
  }

  delete(key: string): void {
    if (this.head < 0) return;
    const hash = crc32(key) | 0;
    this.shardOf(hash).delete(hash);
  }

  private segmentWith(room: number): Segment {
    const current = this.segments[this.head];
    if (current && current.used + room <= SEGMENT_BYTES) return current;
    this.head = (this.head + 1) % this.maxSegments;
    const next = (this.segments[this.head] ??= new Segment());
    for (let at = 0; at < next.used; at = aligned(next.view.getUint32(at + END))) {
      const hash = next.view.getInt32(at + HASH);
      const shard = this.shardOf(hash);
      if (shard.get(hash) === this.addressOf(at)) shard.delete(hash);
    }
    next.used = 0;
    return next;
  }

  private addressOf(offsetInHead: number): number {
    return (this.head * SEGMENT_BYTES + offsetInHead) / ALIGNMENT;
  }

  private shardOf(hash: number): Map<number, number> {
    return this.shards[hash & (SHARDS - 1)] as Map<number, number>;
  }
}
