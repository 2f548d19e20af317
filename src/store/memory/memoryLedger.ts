import type { Clock } from '../../support/clock';
import { ignore } from '../../support/promises';
import type { Found, Ledger } from '../ledger';
import { ExpiringMap } from './expiringMap';
import { MemoryShards } from './memoryShards';

const MAX_RECORD_BYTES = 64 * 1024 * 1024;
const BYTES_PER_KEY = 200;

export function createMemoryLedger(clock: Clock, maxBytes = MAX_RECORD_BYTES): Ledger {
  const records = new ExpiringMap<string>(clock, maxBytes);
  const originMs = Date.now() - clock.now();
  const find = (key: string): Found => {
    const kept = records.get(key);
    const nowMs = clock.now();
    return { value: kept?.value, remainingMs: kept ? kept.untilMs - nowMs : 0, nowMs: originMs + nowMs };
  };

  return {
    records: {
      read: async (key) => find(key),
      async swap(key, expected, next, ttlMs) {
        const found = find(key);
        if (found.value !== undefined && found.value !== expected) return found;
        if (next === undefined) records.delete(key);
        else records.set(key, next, ttlMs, BYTES_PER_KEY + next.length);
        return found;
      },
    },
    shards: new MemoryShards(clock),
    close: ignore,
  };
}
