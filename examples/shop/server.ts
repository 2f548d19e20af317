import { ApolloServer } from '@apollo/server';
import { startStandaloneServer } from '@apollo/server/standalone';
import { createBreakwater } from 'graphql-breakwater';
import { enforceSignIn, viewerFromHeader } from './auth';
import { scheduleClosing } from './closeOrders';
import type { Config } from './config';
import { createContext, type Context } from './context';
import { openDatabase } from './data/database';
import { allProductIds } from './data/products';
import { seed } from './data/seed';
import { rowId } from './input';
import { invalidate } from './invalidate';
import { createSchema } from './schema';

export interface Shop {
  url: string;
  close(): Promise<void>;
}

export async function startShop(config: Config): Promise<Shop> {
  const database = await openDatabase(config.databaseUrl);
  const seeded = await seed(database, config.productCount);
  const breakwater = await createBreakwater<Context>({
    viewer: (context) => context.viewer,
    redis: config.redisUrl,
    namespace: 'shop',
    bloom: { Product: { ids: () => allProductIds(database), valid: (id) => rowId(id) !== 0 } },
  });

  // Authorization goes on after apply, so that it also runs when the cache answers.
  const schema = enforceSignIn(breakwater.apply(createSchema()));

  // Seeding is a write that no mutation made, and Redis may still hold entries from an earlier database.
  if (seeded) await invalidate(breakwater, ['Product', 'Category', 'Review', 'Cart', 'Order']);

  scheduleClosing({ breakwater, database }, config.paySeconds);

  const context = (): Context => createContext(database, breakwater, null);
  await breakwater.warm(schema, [{ query: '{ categories { id } products { category { id } } }', context }]);

  const server = new ApolloServer<Context>({
    schema,
    plugins: [breakwater.apolloPlugin()],
    includeStacktraceInErrorResponses: false,
    stopOnTerminationSignals: false,
  });
  const { url } = await startStandaloneServer(server, {
    listen: { host: config.host, port: config.port },
    context: ({ req }) =>
      Promise.resolve(createContext(database, breakwater, viewerFromHeader(req.headers.authorization))),
  });

  return {
    url: new URL('/graphql', url).href,
    // Requests that are under way need the cache and the database until they end.
    close: async () => {
      await server.stop();
      await breakwater.close();
      await database.close();
    },
  };
}
