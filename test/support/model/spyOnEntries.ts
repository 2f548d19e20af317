import type { Store } from '../../../src/store/store';

/** Surroundings that count the calls to L2, and the keys that it was asked for. */
export function spyOnEntries() {
  const spy = {
    calls: 0,
    keysRead: 0,
    wrapStore(store: Store) {
      const entries: any = store.entries;
      for (const method of ['read', 'claim', 'write']) {
        const original = entries[method].bind(entries);
        entries[method] = (items: unknown[]) => {
          spy.calls++;
          if (method === 'read') spy.keysRead += items.length;
          return original(items);
        };
      }
      return store;
    },
  };
  return spy;
}
