import type { ConnectionOptions } from 'node:tls';
import { z } from 'zod';
import type { RedisTarget } from '../store/redis/redisTarget';
import { byForm, count, fields } from './validate';

const URL_RULE = 'must be a URL such as redis://user:password@host:6379/0, or rediss:// for TLS';

function isRedisUrl(text: string): boolean {
  const url = URL.parse(text);
  return (
    url !== null && /^rediss?:$/.test(url.protocol) && url.hostname !== '' && /^\/?\d*$/.test(url.pathname)
  );
}

// The message never repeats the URL, which may hold a password.
const url = z.string({ error: URL_RULE }).trim().refine(isRedisUrl, { error: URL_RULE });
const addresses = z.array(fields({ host: z.string().min(1), port: count(1).max(65_535) })).min(1);
const access = {
  username: z.string().optional(),
  password: z.string().optional(),
  tls: z.union([z.boolean(), z.custom<ConnectionOptions>((value) => typeof value === 'object')]).optional(),
};
const db = count(0).optional();

const standalone = fields({ url, db, ...access });
const cluster = fields({ cluster: addresses, ...access });
const sentinel = fields({
  sentinels: addresses,
  name: z.string({ error: 'must be the name under which the sentinels know the primary' }),
  db,
  sentinelUsername: z.string().optional(),
  sentinelPassword: z.string().optional(),
  ...access,
});

export const redisOption = byForm<RedisTarget>((value) => {
  if (typeof value !== 'object' || value === null) return url.transform((text) => ({ url: text }));
  if ('cluster' in value) return cluster;
  return 'sentinels' in value ? sentinel : standalone;
});
