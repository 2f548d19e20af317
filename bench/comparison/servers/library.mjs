import { createRequire } from 'node:module';
import { serveApollo } from './apolloServer.mjs';
import { database } from './database.mjs';
import { settings, TTL } from './settings.mjs';
import { contextOf, resolvers, typeDefs } from './shop.mjs';

// Before anything loads graphql.
const mercurius = settings.onMercurius && (await import('./mercuriusServer.mjs'));
const require = createRequire(import.meta.url);
const { makeExecutableSchema } = require('@graphql-tools/schema');
const { createBreakwater, directiveTypeDefs } = require(settings.library);

const shared = (more = '') => `@cached(ttl: ${TTL}, scope: PUBLIC ${more})`;
const marks = {
  product: `${shared()} @singleFlight @bloom(type: "Product", key: "{args.id}")`,
  products: shared('tags: ["Category:{args.categoryId}"]'),
  category: shared('key: "{parent.categoryId}"'),
  reviews: shared('key: "{parent.id}"'),
  me: `@cached(ttl: ${TTL}, scope: PRIVATE)`,
  account: `@cached(ttl: ${TTL})`,
};

const breakwater = await createBreakwater({
  viewer: ({ userId }) => userId,
  redis: settings.redis,
  // There is no replica, and writes commit inside the resolver.
  delay: 0,
  bloom: { Product: { ids: async () => (await database.productIds(0)).map(({ id }) => String(id)) } },
});
const schema = breakwater.apply(
  makeExecutableSchema({ typeDefs: [directiveTypeDefs, typeDefs(marks)], resolvers }),
);
if (mercurius) await mercurius.serveMercurius({ schema, context: contextOf });
else {
  const plugin = breakwater.apolloPlugin();
  const installed = settings.inPlugins ? { plugins: [plugin] } : { prepare: plugin.addTo };
  await serveApollo(require, { schema, context: contextOf, ...installed });
}
