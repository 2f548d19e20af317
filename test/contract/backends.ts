import { LEASE_MS } from '../../src/store/logStore';
import { MemoryStore } from '../../src/store/memory/memoryStore';
import { createRedisStore } from '../../src/store/redis/redisStore';
import type { RedisTarget } from '../../src/store/redis/redisTarget';
import type { Store } from '../../src/store/store';
import { systemClock } from '../../src/support/clock';
import { startRedis } from '../support/redis';
import { startCluster, startSentinel } from '../support/redisTopologies';

export const MAX_NULLS = 5;

interface Backend {
  /** Gives what connects instances to one namespace. */
  namespace(name: string): () => Store;
  stop(): Promise<void>;
}

function onRedis(target: RedisTarget, server: { stop(): Promise<void> }): Backend {
  return { namespace: (name) => () => createRedisStore(target, name, MAX_NULLS), stop: () => server.stop() };
}

export const backends: Record<string, () => Promise<Backend>> = {
  memory: async () => ({
    namespace() {
      const store = new MemoryStore(systemClock, { maxBytes: 2 ** 24, maxNulls: MAX_NULLS }, LEASE_MS);
      return () => store.connect();
    },
    stop: async () => {},
  }),
  async standalone() {
    const redis = await startRedis();
    return onRedis({ url: redis.url }, redis);
  },
  async Sentinel() {
    const group = await startSentinel();
    return onRedis({ sentinels: group.sentinels, name: group.name }, group);
  },
  async Cluster() {
    const cluster = await startCluster();
    return onRedis({ cluster: cluster.nodes }, cluster);
  },
};

/** Hooks for a suite on one backend. Each test gets two instances in a namespace of its own. */
export function useStores(start: () => Promise<Backend>) {
  const stores = {} as { a: Store; b: Store };
  let backend: Backend;
  let tests = 0;
  beforeAll(async () => (backend = await start()));
  afterAll(() => backend.stop());
  beforeEach(async () => {
    const connect = backend.namespace(`test${tests++}`);
    Object.assign(stores, { a: connect(), b: connect() });
    await Promise.all([stores.a.open(), stores.b.open()]);
  });
  afterEach(() => {
    stores.a.close();
    stores.b.close();
  });
  return stores;
}
