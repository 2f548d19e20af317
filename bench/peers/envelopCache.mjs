import { createInMemoryCache, defaultBuildResponseCacheKey } from '@envelop/response-cache';
import { createRedisCache } from '@envelop/response-cache-redis';
import { useResponseCache } from '@graphql-yoga/plugin-response-cache';
import { settings, TTL } from '../comparison/servers/settings.mjs';
import { connectRedis } from './redis.mjs';

export const cacheOptions = {
  ttl: TTL * 1000,
  session: (request) => request.headers.get('authorization'),
  // By default every user has a copy of every response. Only those with `me` need one.
  buildResponseCacheKey: (parts) =>
    defaultBuildResponseCacheKey(/\bme\b/.test(parts.documentString) ? parts : { ...parts, sessionId: null }),
};

export const responseCache = () =>
  useResponseCache({
    ...cacheOptions,
    cache: settings.redis
      ? createRedisCache({ redis: connectRedis() })
      : createInMemoryCache({ max: 100_000 }),
  });
