import { pollUntil } from './pollUntil';
import { LOOPBACK } from './ports';
import type { TestRedis } from './redis';
import {
  addressOf,
  holdsForAll,
  QUICK_REPLICATION,
  replicates,
  serverOn,
  startGroup,
  stopGroup,
  type Address,
} from './redisGroup';
import { orCleanUp } from './workspace';

export interface ClusterOptions {
  /** Replicas for each of the three primaries. `failover` needs one. Default 0. */
  replicas?: 0 | 1;
}

export interface TestCluster {
  nodes: Address[];
  /** The three first primaries, then their replicas in the same order. */
  servers: TestRedis[];
  /** The primary that now serves the key's slot. */
  ownerOf(key: string): Promise<TestRedis>;
  /** Promotes the replica of the key's owner. Resolves with it once every node agrees. */
  failover(key: string): Promise<TestRedis>;
  /** Moves the key's slot, with its keys, to another primary. Resolves with that once every node agrees. */
  migrateSlot(key: string): Promise<TestRedis>;
  stop(): Promise<void>;
}

interface SlotRange {
  first: number;
  last: number;
  /** The primary's, then its replicas'. */
  ports: [number, ...number[]];
}

const PRIMARY_COUNT = 3;
const SLOT_COUNT = 16_384;
// Nodes gossip at half this timeout, so it also sets how soon they agree.
const ARGS = ['--cluster-enabled', 'yes', '--cluster-node-timeout', '1000', ...QUICK_REPLICATION];

/** Takes over 2 s, for which Redis keeps a new primary from serving: share one among a file's tests. */
export async function startCluster({ replicas = 0 }: ClusterOptions = {}): Promise<TestCluster> {
  const servers = await startGroup(
    Array.from({ length: PRIMARY_COUNT * (1 + replicas) }, () => ({ args: ARGS })),
  );
  await orCleanUp(
    () => form(servers),
    () => stopGroup(servers),
  );

  // A test may have killed or frozen some nodes, so ask whichever answers first.
  const locate = async (key: string) => {
    const { slot, ranges } = await Promise.any(
      servers.map(async (server) => ({
        slot: await server.client.cluster('KEYSLOT', key),
        ranges: await slotRanges(server),
      })),
    );
    const range = ranges.find((each) => holds(each, slot));
    if (!range) throw new Error(`No node serves slot ${slot}.`);
    const primaries = [...new Set(ranges.map(({ ports }) => serverOn(ports[0], servers)))];
    return { slot, owner: serverOn(range.ports[0], servers), replicaPort: range.ports[1], primaries };
  };
  const agreementOn = (slot: number, owner: TestRedis) =>
    pollUntil(`every node to see slot ${slot} on port ${owner.port}`, () =>
      holdsForAll(servers, async (server) => {
        const ports = (await slotRanges(server)).find((range) => holds(range, slot))?.ports;
        return ports?.[0] === owner.port && ports.length === 1 + replicas;
      }),
    );

  return {
    nodes: servers.map(addressOf),
    servers,
    ownerOf: async (key) => (await locate(key)).owner,
    async failover(key) {
      const { slot, owner, replicaPort } = await locate(key);
      if (replicaPort === undefined) throw new Error('failover() needs a replica: pass { replicas: 1 }.');
      const replica = serverOn(replicaPort, servers);
      await replica.client.cluster('FAILOVER');
      await agreementOn(slot, replica);
      await pollUntil('the old primary to sync', () => replicates(owner, replica));
      return replica;
    },
    async migrateSlot(key) {
      const { slot, owner, primaries } = await locate(key);
      const [target, ...bystanders] = primaries.filter((primary) => primary !== owner);
      if (!target) throw new Error('No other primary serves any slot.');
      await moveKeys(slot, owner, target);
      const targetId = await idOf(target);
      // The target goes first, or it would send clients back to the old owner.
      for (const { client } of [target, owner, ...bystanders])
        await client.cluster('SETSLOT', slot, 'NODE', targetId);
      await agreementOn(slot, target);
      return target;
    },
    stop: () => stopGroup(servers),
  };
}

async function form(servers: TestRedis[]): Promise<void> {
  const primaries = servers.slice(0, PRIMARY_COUNT);
  const boundary = (index: number) => Math.floor((index * SLOT_COUNT) / PRIMARY_COUNT);
  for (const [index, { client }] of servers.entries()) {
    await client.cluster('SET-CONFIG-EPOCH', index + 1);
    if (index < PRIMARY_COUNT)
      await client.cluster('ADDSLOTSRANGE', boundary(index), boundary(index + 1) - 1);
  }
  // Introducing every pair is quicker than gossip.
  for (const [index, { client }] of servers.entries()) {
    for (const { port } of servers.slice(index + 1)) await client.cluster('MEET', LOOPBACK, port);
  }
  await Promise.all(
    primaries.map(async (primary, index) => {
      const replica = servers[PRIMARY_COUNT + index];
      if (replica) await attach(replica, primary);
    }),
  );
  await pollUntil('the cluster to form', () =>
    holdsForAll(servers, async (server) => {
      const known = (await slotRanges(server)).flatMap(({ ports }) => ports);
      return (
        known.length === servers.length && (await server.client.cluster('INFO')).includes('cluster_state:ok')
      );
    }),
  );
}

async function attach(replica: TestRedis, primary: TestRedis): Promise<void> {
  const id = await idOf(primary);
  await pollUntil('the replica to meet its primary', async () =>
    String(await replica.client.cluster('NODES')).includes(id),
  );
  await replica.client.cluster('REPLICATE', id);
  await pollUntil('the replica to sync', () => replicates(replica, primary));
}

async function moveKeys(slot: number, from: TestRedis, to: TestRedis): Promise<void> {
  await to.client.cluster('SETSLOT', slot, 'IMPORTING', await idOf(from));
  await from.client.cluster('SETSLOT', slot, 'MIGRATING', await idOf(to));
  for (;;) {
    const keys = (await from.client.callBuffer('CLUSTER', 'GETKEYSINSLOT', slot, 100)) as Buffer[];
    if (keys.length === 0) return;
    await from.client.call('MIGRATE', LOOPBACK, to.port, '', 0, 5000, 'KEYS', ...keys);
  }
}

async function slotRanges({ client }: TestRedis): Promise<SlotRange[]> {
  const reply = await client.cluster('SLOTS');
  return reply.map(([first, last, ...nodes]) => ({
    first,
    last,
    ports: nodes.map(([, port]) => port) as SlotRange['ports'],
  }));
}

function holds({ first, last }: SlotRange, slot: number): boolean {
  return first <= slot && slot <= last;
}

function idOf({ client }: TestRedis): Promise<string> {
  return client.cluster('MYID');
}
