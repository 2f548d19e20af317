import { createRequire } from 'node:module';
import { serveApollo } from './apolloServer.mjs';
import { contextOf, resolvers, typeDefs } from './shop.mjs';

await serveApollo(createRequire(import.meta.url), {
  typeDefs: typeDefs(),
  resolvers,
  context: contextOf,
  introspection: true,
});
