import { settings } from '../comparison/servers/settings.mjs';
import { cacheOptions, responseCache } from './envelopCache.mjs';

const caching = settings.yogaCache
  ? { plugins: () => [responseCache()] }
  : { responseCaching: cacheOptions, cache: settings.redis && { type: 'redis', url: settings.redis } };

export const gatewayConfig = {
  ...caching,
  propagateHeaders: {
    fromClientToSubgraphs: ({ request, subgraphName }) =>
      subgraphName === 'accounts' ? { authorization: request.headers.get('authorization') } : {},
  },
  cors: false,
  graphiql: false,
  landingPage: false,
  logging: 'error',
};
