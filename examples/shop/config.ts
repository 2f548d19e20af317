import { randomBytes } from 'node:crypto';

export interface Config {
  host: string;
  port: number;
  adminPort: number;
  adminToken: string;
  databaseUrl: string | undefined;
  redisUrl: string | undefined;
  productCount: number;
  paySeconds: number;
}

export function readConfig(env: NodeJS.ProcessEnv): Config {
  const text = (name: string): string | undefined => (env[name] === '' ? undefined : env[name]);
  const integer = (name: string, fallback: number, max: number): number => {
    const value = text(name);
    if (value === undefined) return fallback;
    if (/^\d+$/.test(value) && Number(value) <= max) return Number(value);
    throw new Error(`Expected ${name} to be a whole number from 0 to ${max}, but got "${value}".`);
  };

  return {
    // Anyone can sign in and edit, so other machines are let in only on request.
    host: text('HOST') ?? '127.0.0.1',
    port: integer('PORT', 4000, 65_535),
    adminPort: integer('ADMIN_PORT', 4040, 65_535),
    adminToken: text('ADMIN_TOKEN') ?? randomBytes(18).toString('hex'),
    databaseUrl: text('DATABASE_URL'),
    redisUrl: text('REDIS_URL'),
    productCount: integer('PRODUCT_COUNT', 10_000, 10_000_000),
    paySeconds: integer('PAY_SECONDS', 900, 86_400),
  };
}
