import { execute, parse } from 'graphql';
import { createContext, type Context } from '../../examples/shop/context';
import { openDatabase } from '../../examples/shop/data/database';
import { seed } from '../../examples/shop/data/seed';
import { createSchema } from '../../examples/shop/schema';
import type { WorkerSetup } from './fleet';

/** An instance of the shop whose buyers are in its own process, which spares the test 20,000 HTTP requests. */
export default async function start({
  library,
  config,
  index,
}: WorkerSetup<{ redisUrl: string; databaseUrl: string }, object>) {
  const database = await openDatabase(config.databaseUrl);
  await seed(database, 2);
  const breakwater = await library.createBreakwater<Context>({
    viewer: (context) => context.viewer,
    redis: config.redisUrl,
    bloom: { Product: { ids: () => [1, 2] } },
  });
  const schema = breakwater.apply(createSchema());

  return {
    /** Sends the mutation once per buyer, and gives "ok" or the error for each. */
    async send(source: string, buyers: number, atOnce = 1) {
      const document = parse(source);
      const outcomes: string[] = [];
      let sent = 0;
      const line = async () => {
        while (sent < buyers) {
          const contextValue = createContext(database, breakwater, `buyer${index}.${sent++}`);
          outcomes.push((await execute({ schema, document, contextValue })).errors?.[0]?.message ?? 'ok');
        }
      };
      await Promise.all(Array.from({ length: atOnce }, line));
      return outcomes;
    },
  };
}
