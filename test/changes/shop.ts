import { join } from 'node:path';
import { startFleet, type FleetOptions } from '../support/fleet';
import type { Servers } from './servers';
import type worker from './shopWorker';
import { KINDS, numbers, type Kind } from './sql';

export type Shop = Awaited<ReturnType<typeof startShop>>;

/** A table of products in each database, and a fleet that follows both. */
export async function startShop(
  servers: Servers,
  { products, ...options }: { products: number; size: number } & Partial<FleetOptions<typeof worker>>,
) {
  const create = async (kind: Kind) => {
    const database = await servers.createDatabase(kind, 'shop');
    await database.sql(`
      CREATE TABLE products (id int PRIMARY KEY, price int NOT NULL);
      INSERT INTO products SELECT seq, 0 FROM ${numbers(kind, products)}`);
    return database;
  };
  const [postgres, mysql] = await Promise.all(KINDS.map(create));
  const fleet = await startFleet<typeof worker>({
    ...options,
    worker: join(__dirname, 'shopWorker.ts'),
    config: () => ({ redis: servers.redis.url, urls: { postgres: postgres!.url, mysql: mysql!.url } }),
  });
  return { fleet, postgres: postgres!, mysql: mysql! };
}
