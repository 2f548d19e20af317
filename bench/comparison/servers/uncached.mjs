import { createRequire } from 'node:module';
import { serveApollo } from './apolloServer.mjs';
import { settings } from './settings.mjs';
import { contextOf, resolvers, typeDefs } from './shop.mjs';

const mercurius = settings.onMercurius && (await import('./mercuriusServer.mjs'));
const require = createRequire(import.meta.url);
const shop = { resolvers, context: contextOf };
if (mercurius) await mercurius.serveMercurius({ ...shop, schema: typeDefs() });
else await serveApollo(require, { ...shop, typeDefs: typeDefs(), introspection: true });
