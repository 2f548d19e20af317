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

export interface TestSentinel {
  sentinels: Address[];
  name: string;
  /** The two servers that hold data. */
  servers: TestRedis[];
  /** The server that the sentinels now name as primary. */
  primary(): Promise<TestRedis>;
  /** Swaps the roles in good order. Resolves with the new primary once the old one replicates it. */
  failover(): Promise<TestRedis>;
  /** Crashes the primary. Resolves with the promoted replica once every sentinel names it. */
  killPrimary(): Promise<TestRedis>;
  stop(): Promise<void>;
}

const NAME = 'breakwater';
const SENTINEL_COUNT = 3;
const QUORUM = 2;
// By default sentinels take seconds to find each other, and rest for 30 s after a stall on a busy machine.
const QUICK_TIMERS = {
  'info-period': 100,
  // During a failover the leader reads the replica's state only once a second. It must do so within five ping
  // periods to choose it, and within four publish periods, or the other sentinels undo the promotion.
  'ping-period': 350,
  'publish-period': 500,
  'ask-period': 100,
  'tilt-period': 500,
};
const QUICK_DETECTION = { 'down-after-milliseconds': 700, 'failover-timeout': 2500 };

/** A primary, a replica and three sentinels, ready to fail over. */
export async function startSentinel(): Promise<TestSentinel> {
  const data = { args: QUICK_REPLICATION };
  const all = await startGroup([
    data,
    data,
    ...Array.from({ length: SENTINEL_COUNT }, () => ({ args: ['--sentinel'] })),
  ]);
  const [first, second, ...sentinels] = all as [TestRedis, TestRedis, TestRedis, ...TestRedis[]];
  const [spokesman] = sentinels;
  const servers = [first, second];

  const primary = async () => serverOn(await primaryPort(spokesman), servers);
  const otherThan = (server: TestRedis) => (server === first ? second : first);
  const promotionOf = (server: TestRedis) =>
    pollUntil('every sentinel to name the new primary', () =>
      holdsForAll(sentinels, async (sentinel) => (await primaryPort(sentinel)) === server.port),
    );
  const readyToFailOver = async (current: TestRedis) => {
    await pollUntil('the replica to sync', () => replicates(otherThan(current), current));
    // For up to a second after a sync, the link is up but carries no writes.
    await current.client.publish('replication-check', '');
    await pollUntil('a write to reach the replica', () => current.client.wait(1, 100));
    await pollUntil('the sentinels to see each other and the replica', () =>
      holdsForAll(sentinels, seesEveryone),
    );
  };

  await orCleanUp(
    async () => {
      await second.client.replicaof(LOOPBACK, first.port);
      await Promise.all(sentinels.map((sentinel) => monitor(sentinel, first)));
      await readyToFailOver(first);
    },
    () => stopGroup(all),
  );

  return {
    sentinels: sentinels.map(addressOf),
    name: NAME,
    servers,
    primary,
    async failover() {
      const next = otherThan(await primary());
      await spokesman.client.call('SENTINEL', 'FAILOVER', NAME);
      await promotionOf(next);
      await readyToFailOver(next);
      return next;
    },
    async killPrimary() {
      const old = await primary();
      await old.kill();
      await promotionOf(otherThan(old));
      return otherThan(old);
    },
    stop: () => stopGroup(all),
  };
}

async function monitor({ client }: TestRedis, primary: TestRedis): Promise<void> {
  await client.call('SENTINEL', 'DEBUG', ...Object.entries(QUICK_TIMERS).flat());
  await client.call('SENTINEL', 'MONITOR', NAME, LOOPBACK, primary.port, QUORUM);
  await client.call('SENTINEL', 'SET', NAME, ...Object.entries(QUICK_DETECTION).flat());
}

async function primaryPort({ client }: TestRedis): Promise<number> {
  const [, port] = (await client.call('SENTINEL', 'GET-MASTER-ADDR-BY-NAME', NAME)) as [string, string];
  return Number(port);
}

async function seesEveryone({ client }: TestRedis): Promise<boolean> {
  const list = async (kind: string) => (await client.call('SENTINEL', kind, NAME)) as string[][];
  const field = (fields: string[], name: string) => fields[fields.indexOf(name) + 1];
  const peers = (await list('SENTINELS')).filter((peer) => field(peer, 'flags') === 'sentinel');
  const replicas = (await list('REPLICAS')).filter(
    (replica) => field(replica, 'flags') === 'slave' && field(replica, 'master-link-status') === 'ok',
  );
  return peers.length === SENTINEL_COUNT - 1 && replicas.length === 1;
}
