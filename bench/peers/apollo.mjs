import { serveApollo } from '../comparison/servers/apolloServer.mjs';
import { TTL } from '../comparison/servers/settings.mjs';
import { contextOf, resolvers, typeDefs } from '../comparison/servers/shop.mjs';
import { require, responseCache } from './apolloCache.mjs';

const DIRECTIVE = `
  enum CacheControlScope { PUBLIC PRIVATE }
  directive @cacheControl(maxAge: Int, scope: CacheControlScope) on FIELD_DEFINITION
`;

await serveApollo(require, {
  typeDefs: [DIRECTIVE, typeDefs({ me: '@cacheControl(scope: PRIVATE)' })],
  resolvers,
  cacheControl: { defaultMaxAge: TTL },
  plugins: [responseCache()],
  context: contextOf,
});
