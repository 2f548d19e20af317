import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { Cluster, Redis } from 'ioredis';
import { Client } from 'pg';
import { pollUntil } from './pollUntil';
import { LOOPBACK, onFreePort, PortTakenError } from './ports';
import { startPostgres } from './postgres';
import { startProxy } from './proxy';
import { startRedis } from './redis';
import { startCluster, startSentinel } from './redisTopologies';

// A fault that was never injected would let the tests that rely on it pass, so the faults are tested too.

const cleanUps: (() => unknown)[] = [];
afterEach(async () => {
  for (const cleanUp of cleanUps.splice(0).reverse()) await cleanUp();
});

async function owned<T extends { stop(): Promise<void> }>(starting: Promise<T>): Promise<T> {
  const server = await starting;
  cleanUps.push(() => server.stop());
  return server;
}

function connected<T extends Redis | Cluster>(client: T): T {
  client.on('error', () => {});
  cleanUps.push(() => client.disconnect());
  return client;
}

const orSilence = (reply: Promise<unknown>) => Promise.race([reply, sleep(150, 'silence')]);

describe('startRedis', () => {
  it('answers nothing while frozen', async () => {
    const redis = await owned(startRedis());
    redis.freeze();
    const reply = redis.client.ping();
    expect(await orSilence(reply)).toBe('silence');
    redis.thaw();
    expect(await reply).toBe('PONG');
  });

  it('comes back from a crash with what it saved, and nothing newer', async () => {
    const redis = await owned(startRedis());
    await redis.client.set('saved', 'yes');
    await redis.client.save();
    await redis.client.set('unsaved', 'yes');
    await redis.kill();
    await redis.restart();
    expect(await redis.client.mget('saved', 'unsaved')).toEqual(['yes', null]);
  });

  it('tells a taken port from other failures, so that another port is tried', async () => {
    const occupant = await owned(startRedis());
    await expect(startRedis({ args: ['--port', String(occupant.port)] })).rejects.toThrow(PortTakenError);

    const start = jest.fn().mockRejectedValueOnce(new PortTakenError()).mockResolvedValue('started');
    expect(await onFreePort(start)).toBe('started');
  });

  it('says why a server did not start', async () => {
    await expect(startRedis({ args: ['--no-such-setting', '1'] })).rejects.toThrow(/no-such-setting/);
  });

  it('leaves no server or directory when its owner is killed', async () => {
    const program = `
      require(${JSON.stringify(join(__dirname, 'redis.ts'))})
        .startRedis()
        .then(({ port, dir }) => console.log(JSON.stringify({ port, dir })));`;
    const owner = spawn(process.execPath, ['--require', 'tsx/cjs', '--eval', program]);
    cleanUps.push(() => owner.kill('SIGKILL'));
    const { port, dir } = JSON.parse(String(await once(owner.stdout, 'data'))) as {
      port: number;
      dir: string;
    };
    const client = connected(new Redis(port, LOOPBACK, { retryStrategy: () => null, disconnectTimeout: 0 }));
    expect(await client.ping()).toBe('PONG');
    expect(existsSync(dir)).toBe(true);

    owner.kill('SIGKILL');
    await pollUntil('the directory to go', () => Promise.resolve(!existsSync(dir)));
    await expect(client.ping()).rejects.toThrow('Connection is closed');
  });
});

describe('startPostgres', () => {
  it('applies its settings and keeps its data over a restart', async () => {
    const postgres = await owned(startPostgres({ settings: { wal_level: 'logical' } }));
    const query = async (sql: string) => {
      const client = new Client(postgres.url);
      await client.connect();
      return client.query(sql).finally(() => client.end());
    };
    await query(`CREATE TABLE kept AS SELECT current_setting('wal_level') AS level`);
    await postgres.restart();
    expect((await query('SELECT level FROM kept')).rows).toEqual([{ level: 'logical' }]);
  });
});

describe('startProxy', () => {
  it.each([
    ['cut', null],
    ['dropReplies', 'written'],
  ] as const)(
    'after %s() a write gets no reply and the server holds %p, until heal()',
    async (fault, held) => {
      const redis = await owned(startRedis());
      const proxy = await owned(startProxy(redis.port));
      const client = connected(new Redis(proxy.port, LOOPBACK, { autoResendUnfulfilledCommands: false }));
      await client.ping();

      proxy[fault]();
      expect(await orSilence(client.set('key', 'written'))).toBe('silence');
      expect(client.status).toBe('ready');
      expect(await redis.client.get('key')).toBe(held);

      proxy.heal();
      await once(client, 'ready');
      expect(await client.echo('healed')).toBe('healed');
    },
  );
});

describe('startSentinel', () => {
  it('fails over on request and after a crash, and keeps the data', async () => {
    const group = await owned(startSentinel());
    const client = connected(new Redis({ sentinels: group.sentinels, name: group.name }));
    await client.set('key', 'value');
    const first = await group.primary();

    const second = await group.failover();
    expect(second).not.toBe(first);
    expect(await group.primary()).toBe(second);
    expect(await first.client.info('replication')).toContain('role:slave');

    expect(await group.killPrimary()).toBe(first);
    expect(await first.client.info('replication')).toContain('role:master');
    expect(await client.get('key')).toBe('value');
  });
});

describe('startCluster', () => {
  it('moves a key by migration and by failover', async () => {
    const cluster = await owned(startCluster({ replicas: 1 }));
    const client = connected(new Cluster(cluster.nodes));
    await client.set('key', 'value');

    for (const move of ['migrateSlot', 'failover'] as const) {
      const before = await cluster.ownerOf('key');
      const after = await cluster[move]('key');
      expect(await cluster.ownerOf('key')).toBe(after);
      await expect(before.client.get('key')).rejects.toThrow(/^MOVED/);
      expect(await after.client.get('key')).toBe('value');
      expect(await client.get('key')).toBe('value');
    }
  });

  it('has no replica to fail over to by default', async () => {
    const cluster = await owned(startCluster());
    expect(cluster.nodes).toHaveLength(3);
    await expect(cluster.failover('key')).rejects.toThrow('{ replicas: 1 }');
  });
});
