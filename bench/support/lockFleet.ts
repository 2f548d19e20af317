import { join } from 'node:path';
import { startFleet } from '../../test/support/fleet';
import { startRedis } from '../../test/support/redis';
import { orCleanUp } from '../../test/support/workspace';
import type { Contender, default as worker, Load } from '../workers/lockCaller';
import type { Settings } from './scenario';

export const INSTANCES = 4;

export async function startLockFleet({ processes }: Settings) {
  const redis = await startRedis();
  const fleet = await orCleanUp(
    () =>
      startFleet<typeof worker>({
        ...processes,
        worker: join(__dirname, '../workers/lockCaller.ts'),
        size: INSTANCES,
        config: () => ({ redis: redis.url }),
      }),
    redis.stop,
  );
  return {
    /** The holds in order. Throws if two holds of one key overlapped. */
    async run(contender: Contender, instances: number, load: Load) {
      const each = fleet.instances.slice(0, instances).map(({ call }) => call.run(contender, load));
      const holds = (await Promise.all(each)).flat().sort((a, b) => a.fromMs - b.fromMs);
      if (load.key && holds.slice(1).some((hold, i) => hold.fromMs < holds[i]!.toMs)) {
        throw new Error(`${contender} let two holders in at once.`);
      }
      return holds;
    },
    stop: () => fleet.stop().finally(redis.stop),
  };
}
