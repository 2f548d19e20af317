import { Client } from 'pg';
import { readConfig } from '../../examples/shop/config';
import { startShop } from '../../examples/shop/server';
import { createCertificate } from '../support/certificate';
import { startEtcd } from '../support/etcd';
import { startMariaDb } from '../support/mariadb';
import { startPostgres } from '../support/postgres';
import { startRedis } from '../support/redis';
import { createWorkspace } from '../support/workspace';

export const ADMIN_TOKEN = 'the-token-of-the-samples';

/** What to close, last first. */
export class Owner {
  private readonly closers: (() => unknown)[] = [];

  own<T>(thing: T, close: (thing: T) => unknown): T {
    this.closers.push(() => close(thing));
    return thing;
  }

  async close() {
    while (this.closers.length > 0) await this.closers.pop()!();
  }
}

export const suite = new Owner();
export const sample = new Owner();

/** Started by the first sample that needs it. */
function shared<T extends { stop(): unknown }>(start: () => Promise<T>): () => Promise<T> {
  let started: Promise<T> | undefined;
  return () => (started ??= start().then((server) => suite.own(server, () => server.stop())));
}

export const scratchDir = () => sample.own(createWorkspace('docs'), (workspace) => workspace.remove()).dir;

export const redis = shared(() => startRedis());
export const mariadb = shared(startMariaDb);
const postgres = shared(() => startPostgres({ settings: { wal_level: 'logical' } }));

export const ownRedis = async (args: string[] = []) =>
  sample.own(await startRedis({ args }), (server) => server.stop());

export async function ownEtcd() {
  const certificate = createCertificate(scratchDir());
  const { url } = sample.own(await startEtcd(certificate), (server) => server.stop());
  return { url, ca: certificate.ca };
}

/** The example shop, with a connection to its database. */
export const shop = shared(async () => {
  const databaseUrl = (await postgres()).url;
  const env = { PORT: '0', ADMIN_PORT: '0', PRODUCT_COUNT: '10', DATABASE_URL: databaseUrl, ADMIN_TOKEN };
  const running = await startShop(readConfig(env));
  const sql = new Client(databaseUrl);
  await sql.connect();
  return { ...running, databaseUrl, sql, stop: () => Promise.all([sql.end(), running.close()]) };
});
