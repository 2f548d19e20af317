import cache from 'mercurius-cache';
import { serveMercurius } from '../comparison/servers/mercuriusServer.mjs';
import { settings, TTL } from '../comparison/servers/settings.mjs';
import { contextOf, resolvers, typeDefs } from '../comparison/servers/shop.mjs';
import { connectRedis } from './redis.mjs';

const options = {
  ttl: TTL,
  storage: settings.redis
    ? { type: 'redis', options: { client: connectRedis(), invalidation: { referencesTTL: TTL } } }
    : { type: 'memory', options: { size: 100_000, invalidation: true } },
  // Custom keys are quicker than the default, and let all query shapes share an entry.
  policy: {
    Query: {
      product: { key: ({ arg }) => arg.id, references: ({ arg }) => [`product:${arg.id}`] },
      products: {
        key: ({ arg }) => arg.categoryId,
        references: (_, __, rows) => rows.map(({ id }) => `product:${id}`),
      },
      me: { key: ({ ctx }) => String(ctx.userId) },
      account: true,
    },
    Product: {
      // No write reaches these, so each process may keep its own.
      category: { key: ({ self }) => String(self.categoryId), storage: { type: 'memory' } },
      reviews: {
        key: ({ self }) => String(self.id),
        storage: { type: 'memory', options: { size: 100_000 } },
      },
    },
    Mutation: { restock: { invalidate: (_, { id }) => [`product:${id}`] } },
  },
};
await serveMercurius({
  schema: typeDefs(),
  resolvers,
  context: contextOf,
  prepare: (app) => app.register(cache, options),
});
