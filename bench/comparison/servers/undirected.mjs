// A schema with no directive, with the library if there is a Redis. No database hides what the library costs.
import { createRequire } from 'node:module';
import { serveApollo } from './apolloServer.mjs';
import { settings } from './settings.mjs';
import { contextOf, resolvers, typeDefs } from './shop.mjs';

const require = createRequire(import.meta.url);
const { makeExecutableSchema } = require('@graphql-tools/schema');

const { products } = JSON.parse(settings.body).data;
const schema = makeExecutableSchema({
  typeDefs: typeDefs(),
  resolvers: { ...resolvers, Query: { products: () => products } },
});
const { redis, library } = settings;
const breakwater =
  redis && (await require(library).createBreakwater({ viewer: ({ userId }) => userId, redis }));
await serveApollo(require, {
  schema: breakwater ? breakwater.apply(schema) : schema,
  plugins: breakwater ? [breakwater.apolloPlugin()] : [],
  context: contextOf,
});
