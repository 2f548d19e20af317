import { setTimeout as sleep } from 'node:timers/promises';
import { runSql } from './catalog';
import { readStock, restock, type Subject } from './checks';

/** Past the 10.5 s for which ioredis, by default, holds commands to send on its return. */
const OUTAGE_MS = 12_000;
const RECONNECT_MS = 4000;

/** Redis saves, crashes, misses a write, and comes back with what it saved. */
export async function outage({ ports, redis, firstId }: Subject, postgres: string) {
  const id = firstId + 3;
  const readAll = () => Promise.all(ports.slice(0, 2).map((port) => readStock(port, id)));
  await readAll();
  await sleep(200);
  await redis!.client.save();
  await redis!.kill();
  const [write] = await Promise.allSettled([restock(ports[0]!, id, OUTAGE_MS), sleep(OUTAGE_MS)]);
  await redis!.restart();
  await sleep(RECONNECT_MS);
  const { stock } = (await runSql(postgres, `SELECT stock FROM products WHERE id = ${id}`)).rows[0];
  if (stock === 0) return 'refuses the write';
  const stale = (await readAll()).some((read) => read < stock) ? 'yes' : 'no';
  return write.status === 'fulfilled' ? stale : `${stale}; the write commits, and fails or hangs`;
}
