import { join } from 'node:path';
import { startFleet } from '../../support/fleet';
import { startRedis } from '../../support/redis';
import { orCleanUp } from '../../support/workspace';
import type worker from './catalogWorker';
import type { Origin } from './catalogWorker';

const NAMESPACE = 'catalog';

export type Catalog = Awaited<ReturnType<typeof startCatalog>>;

/** A fleet on a Redis of its own. `originOf` gives the instance with that index its view of the database. */
export async function startCatalog(size: number, originOf: (index: number) => Origin, options = {}) {
  const redis = await startRedis();
  const fleet = await orCleanUp(
    () =>
      startFleet<typeof worker>({
        worker: join(__dirname, 'catalogWorker.ts'),
        size,
        config: () => ({ redis: redis.url, namespace: NAMESPACE, ...options }),
        parent: originOf,
      }),
    redis.stop,
  );
  return {
    fleet,
    redis,
    /** How many deletes Redis holds for later. */
    pendingDeletes: () => redis.client.zcard(`breakwater:{${NAMESPACE}}:pending`),
    /** How often Redis has run a command, inside scripts too. */
    async callsOf(command: string) {
      const stats = await redis.client.info('commandstats');
      return Number(new RegExp(`^cmdstat_${command}:calls=(\\d+)`, 'm').exec(stats)?.[1] ?? 0);
    },
    async stop() {
      await fleet.stop();
      await redis.stop();
    },
  };
}
