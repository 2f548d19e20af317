import { createRequire } from 'node:module';
import { settings } from '../comparison/servers/settings.mjs';

export const require = createRequire(import.meta.url);

function redisCache() {
  const { KeyvAdapter } = require('@apollo/utils.keyvadapter');
  const { createKeyv } = require('@keyv/redis');
  return new KeyvAdapter(createKeyv(settings.redis).on('error', () => {}));
}

export const responseCache = () =>
  require('@apollo/server-plugin-response-cache').default({
    sessionId: async ({ contextValue }) => contextValue.userId,
    cache: settings.redis ? redisCache() : undefined,
  });
