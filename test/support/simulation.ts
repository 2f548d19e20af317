import { LEASE_MS, type Tier } from '../../src/store/logStore';
import { MemoryStore } from '../../src/store/memory/memoryStore';
import { clientOf, type Catalog } from './catalog';
import { FakeClock, settle } from './fakeClock';
import { Faults } from './faultyStore';
import { startInstance } from './instance';

/** A fleet in one process, on a fake clock, around a store in memory whose leases end as Redis's do. */
export function simulate(catalog: Catalog, shared: object = {}) {
  const clock = new FakeClock();
  const store = new MemoryStore(clock, { maxBytes: 2 ** 26, maxNulls: 10_000 }, LEASE_MS);
  return {
    clock,
    async join(options: object = {}, faults = new Faults(), tier?: Tier) {
      const connection = store.connect(tier);
      const surroundings = { clock, wrapStore: () => faults.wrap(connection) };
      const instance = await startInstance(
        catalog.sdl,
        catalog.resolvers,
        { ...shared, ...options },
        surroundings,
      );
      return { ...clientOf(instance), faults, store: connection };
    },
  };
}

/** Whether the promise is still pending once everything that can run has run. */
export async function isPending(promise: Promise<unknown>) {
  let pending = true;
  const end = () => (pending = false);
  promise.then(end, end);
  await settle();
  return pending;
}
