import { settings } from '../comparison/servers/settings.mjs';
import { cacheOptions, responseCache } from './envelopCache.mjs';

export const gatewayConfig = {
  ...(settings.yogaCache ? { plugins: () => [responseCache()] } : { responseCaching: cacheOptions }),
  propagateHeaders: {
    fromClientToSubgraphs: ({ request, subgraphName }) =>
      subgraphName === 'accounts' ? { authorization: request.headers.get('authorization') } : {},
  },
  cors: false,
  graphiql: false,
  landingPage: false,
  logging: 'error',
};
