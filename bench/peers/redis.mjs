import process from 'node:process';
import { Redis } from 'ioredis';
import { settings } from '../comparison/servers/settings.mjs';

// Some peers do not await their writes to Redis. An outage should not end their process for that.
process.on('unhandledRejection', (error) => process.stderr.write(`${error}\n`));

export const connectRedis = () =>
  new Redis(settings.redis, { enableAutoPipelining: true }).on('error', () => {});
