import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { pollUntil } from '../../support/pollUntil';
import type { TestRedis } from '../../support/redis';
import type { Stage } from '../stage';
import { QUIET_ROWS } from '../workload';
import { demand, demandOutages, epochOn, statOf, type Fault } from './fault';

const FILLER = 'x'.repeat(50_000);

function writeQuietRow(stage: Stage): void {
  const key = stage.random.pick(QUIET_ROWS);
  stage.send(stage.random.pick(stage.live), [{ field: 'update', key, viewer: null }]);
}

async function withNewEpoch(redis: TestRedis, inject: () => Promise<unknown>): Promise<void> {
  const before = await epochOn(redis);
  await inject();
  await pollUntil('a new epoch', async () => ![before, null].includes(await epochOn(redis)));
}

export const redisFaults: Record<string, Fault<{ redis: TestRedis }>> = {
  async 'Redis killed'(stage, { redis }, name) {
    const injection = await stage.inject(name, 'unreachable', stage.live, async (healing) => {
      await redis.kill();
      writeQuietRow(stage);
      await sleep(1300 + stage.random.below(400));
      healing();
      await redis.restart();
    });
    await demandOutages(stage, injection);
  },

  async 'Redis frozen'(stage, { redis }, name) {
    const injection = await stage.inject(name, 'unreachable', stage.live, async (healing) => {
      redis.freeze();
      writeQuietRow(stage);
      await sleep(2000 + stage.random.below(500));
      healing();
      redis.thaw();
    });
    await demandOutages(stage, injection);
  },

  'Redis flushed': (stage, { redis }, name) =>
    withNewEpoch(redis, () => stage.inject(name, 'loss', stage.live, () => redis.client.flushall())),

  async 'Redis restarted from an old snapshot'(stage, { redis }, name) {
    await stage.inject(name, 'loss', stage.live, () => redis.client.save());
    // The snapshot holds entries for these rows, and not the records that invalidate them.
    for (const key of QUIET_ROWS) stage.send(stage.live[0]!, [{ field: 'update', key, viewer: null }]);
    await sleep(1200);
    const injection = await stage.inject(name, 'unreachable', stage.live, async (healing) => {
      await redis.kill();
      // Longer than a heartbeat, so that every instance notices.
      await sleep(600);
      healing();
      await redis.restart();
    });
    await rm(join(redis.dir, 'dump.rdb'));
    demand((await statOf(redis, 'rdb_last_load_keys_loaded')) > 0, 'Redis loaded the snapshot');
    await demandOutages(stage, injection);
  },

  async 'Redis full under allkeys-lru'(stage, { redis }, name) {
    const { client } = redis;
    const evictedBefore = await statOf(redis, 'evicted_keys');
    await withNewEpoch(redis, () =>
      stage.inject(name, 'loss', stage.live, async () => {
        const limit = (await statOf(redis, 'used_memory')) + 500_000;
        await client.config('SET', 'maxmemory-policy', 'allkeys-lru', 'maxmemory', limit);
        for (let i = 0; i < 60; i++) {
          await Promise.all([client.set(`filler:${i}`, FILLER, 'PX', 3000), sleep(15)]);
        }
        demand((await statOf(redis, 'evicted_keys')) > evictedBefore, 'Redis evicted keys');
        // The bookkeeping is used all the time, so it goes only when everything does.
        await client.config('SET', 'maxmemory', 1);
        await sleep(300);
        await client.config('SET', 'maxmemory', 0);
      }),
    );
  },

  async 'Redis full under noeviction'(stage, { redis }, name) {
    const refusedBefore = await statOf(redis, 'errorstat_OOM');
    await stage.inject(name, 'loss', stage.live, async () => {
      await redis.client.config('SET', 'maxmemory-policy', 'noeviction', 'maxmemory', 1);
      writeQuietRow(stage);
      await sleep(1500);
      await redis.client.config('SET', 'maxmemory', 0);
    });
    demand((await statOf(redis, 'errorstat_OOM')) > refusedBefore, 'Redis refused writes');
  },
};
