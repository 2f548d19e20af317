import { startCatalog, type Catalog } from './fleet/catalog';

const ROUNDS = 1000;

let catalog: Catalog;
afterEach(() => catalog.stop());

test.each(['product', 'hotProduct'] as const)(
  '1,000 rounds of mutate on A and read %s on B, among other readers, give 0 stale reads',
  async (field) => {
    const versions = new Map<string, number>();
    const loads = { written: 0, untouched: 0 };
    catalog = await startCatalog(4, () => ({
      async read(id) {
        loads[id as keyof typeof loads]++;
        return { id, version: versions.get(id) ?? 0 };
      },
      async write(id, version) {
        versions.set(id, version);
        return { id, version };
      },
    }));
    const { fleet } = catalog;
    const [a, b] = [fleet.at(0), fleet.at(1)];
    await b.call.read(field, 'untouched');

    let answered = 0;
    let reads = 0;
    const stale: object[] = [];
    const check = async ({ call, index }: typeof b) => {
      const atLeast = answered;
      const version = await call.read(field, 'written');
      reads++;
      if (version < atLeast) stale.push({ index, version, atLeast });
    };

    let done = false;
    const readers = fleet.instances.map(async (instance) => {
      while (!done) await check(instance);
    });
    let roundsWithHit = 0;
    const writer = async () => {
      // The first write waits for a lease, and the hits during that wait would prove nothing.
      await a.call.update('written', 0);
      reads = loads.written = 0;
      for (let version = 1; version <= ROUNDS; version++) {
        answered = await a.call.update('written', version);
        await check(b);
        // B now holds what the next round makes stale. A read during which nobody loaded shows that.
        const loadsBefore = loads.written;
        await check(b);
        if (loads.written === loadsBefore) roundsWithHit++;
      }
    };
    await Promise.all([writer().finally(() => (done = true)), ...readers]);

    expect(answered).toBe(ROUNDS);
    expect(stale).toEqual([]);
    expect(reads).toBeGreaterThan(3 * ROUNDS);
    // A cache that stored nothing would not be stale either. Second deletes account for rounds with no hit.
    expect(roundsWithHit).toBeGreaterThan(ROUNDS / 4);
    await b.call.read(field, 'untouched');
    expect(loads.untouched).toBe(1);
  },
  300_000,
);
