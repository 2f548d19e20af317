import { createRequire } from 'node:module';
import { URL } from 'node:url';
import { BentoCache, bentostore } from 'bentocache';
import { memoryDriver } from 'bentocache/drivers/memory';
import { redisBusDriver, redisDriver } from 'bentocache/drivers/redis';
import { serveApollo } from '../comparison/servers/apolloServer.mjs';
import { HOST, settings, TTL } from '../comparison/servers/settings.mjs';
import { contextOf, resolvers, typeDefs } from '../comparison/servers/shop.mjs';
import { connectRedis } from './redis.mjs';

/** Products up to this id are in their category's list. */
const LAST_FEATURED = 2000;

const store = bentostore()
  .useL1Layer(memoryDriver({ maxItems: 100_000, serialize: !settings.alone }))
  .useL2Layer(redisDriver({ connection: connectRedis() }))
  .useBus(redisBusDriver({ connection: { host: HOST, port: Number(new URL(settings.redis).port) } }));
const bento = new BentoCache({ default: 'shop', stores: { shop: store }, ttl: TTL * 1000 });

const cached = (resolve, keyOf) => (parent, args, context) =>
  bento.getOrSet({ key: keyOf(parent, args, context), factory: () => resolve(parent, args, context) });

const { Query, Mutation, Product } = resolvers;
await serveApollo(createRequire(import.meta.url), {
  typeDefs: typeDefs(),
  resolvers: {
    Query: {
      product: cached(Query.product, (_, { id }) => `product:${id}`),
      products: cached(Query.products, (_, { categoryId }) => `products:${categoryId}`),
      me: cached(Query.me, (_, __, { userId }) => `me:${userId}`),
      account: cached(Query.account, () => 'account'),
    },
    Product: {
      category: cached(Product.category, ({ categoryId }) => `category:${categoryId}`),
      reviews: cached(Product.reviews, ({ id }) => `reviews:${id}`),
    },
    Mutation: {
      // Deleting by key spares every read the look-ups that tags would cost.
      async restock(parent, args) {
        const row = await Mutation.restock(parent, args);
        const lists = row.id <= LAST_FEATURED ? [`products:${row.categoryId}`] : [];
        await bento.deleteMany({ keys: [`product:${row.id}`, ...lists] });
        return row;
      },
    },
  },
  context: contextOf,
});
