import { LRUCache } from 'lru-cache';
import type { Visit } from '../invalidation/visit';
import type { Clock } from '../support/clock';
import { READ_KINDS } from './events';
import type { Judge } from './judge';
import type { Trail } from './trail';

export interface Response<Payload> {
  readonly payload: Payload;
  readonly tags: readonly string[];
  readonly epoch: string;
  seq: number;
  readonly untilMs: number;
  readonly first: NonNullable<Trail['first']>;
}

const OVERHEAD_BYTES = 300;

/** Finished responses, judged by the same log as their entries. They stay in this process, being cheap to remake. */
export class Responses<Payload> {
  private readonly responses: LRUCache<string, Response<Payload>>;

  constructor(
    private readonly judge: Judge,
    private readonly clock: Clock,
    maxBytes: number,
  ) {
    this.responses = new LRUCache({ maxSize: maxBytes });
  }

  /** A response that is returned counts as one read. */
  get(key: string, visit: Visit): Response<Payload> | undefined {
    const response = visit.ready ? undefined : this.responses.get(key);
    if (!response || !this.isUsable(response)) return undefined;
    const { field, id, isNull } = response.first;
    this.judge.monitor.events.emit('read', {
      field,
      kind: READ_KINDS.responseHit,
      id,
      isNull,
      failed: false,
      reason: undefined,
      entry: undefined,
      tookMs: 0,
      place: { visit },
    });
    return response;
  }

  /** `make` is called only if the response can be kept. `bytes` is its size on the heap. */
  keep(
    key: string,
    trail: Trail,
    make: () => { payload: Payload; bytes: number },
  ): Response<Payload> | undefined {
    if (trail.spoiled || trail.epoch === undefined || !trail.first) return undefined;
    const terms = { epoch: trail.epoch, seq: trail.seq, untilMs: trail.untilMs, tags: [...trail.tags] };
    if (!this.isUsable(terms)) return undefined;
    const { payload, bytes } = make();
    const response = { payload, first: trail.first, ...terms };
    const size = terms.tags.reduce(
      (sum, tag) => sum + tag.length + 24,
      bytes + 2 * key.length + OVERHEAD_BYTES,
    );
    this.responses.set(key, response, { size: Math.ceil(size) });
    return response;
  }

  private isUsable(response: Omit<Response<Payload>, 'payload' | 'first'>): boolean {
    return this.clock.now() < response.untilMs && this.judge.isValid(response);
  }
}
