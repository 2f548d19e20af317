import type { TestRedis } from '../../support/redis';
import { startSentinel } from '../../support/redisSentinel';
import { demandOutages, type Deployment, type Topology } from './fault';

export const sentinel: Topology<Deployment & { killPrimary(): Promise<void> }> = {
  async start() {
    const group = await startSentinel();
    let running: TestRedis[] = group.servers;
    return {
      redisOf: () => ({ sentinels: group.sentinels, name: group.name }),
      servers: () => running,
      async killPrimary() {
        running = [await group.killPrimary()];
      },
      stop: group.stop,
    };
  },
  faults: {
    async 'a Sentinel failover'(stage, { killPrimary }, name) {
      await demandOutages(stage, await stage.inject(name, 'unreachable', stage.live, killPrimary));
    },
  },
};
