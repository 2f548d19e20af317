import { makeExecutableSchema } from '@graphql-tools/schema';
import { execute, parse } from 'graphql';
import type { WorkerSetup } from '../../test/support/fleet';

export interface Situation {
  lock: 'never' | 'released' | 'held';
}

const SDL = 'type Item { id: ID!, price: Int } type Query { items: [Item!]! @cached(ttl: 3600) }';
const ITEMS = Array.from({ length: 20 }, (_, id) => ({ id }));

export default async function start({ library, config }: WorkerSetup<Situation, object>) {
  const breakwater = await library.createBreakwater({
    viewer: () => null,
    logger: { info() {}, warn() {} },
  });
  // A promise for each item, since promises are what following call chains can slow.
  const resolvers = { Query: { items: () => ITEMS }, Item: { price: async () => 5 } };
  const schema = breakwater.apply(
    makeExecutableSchema({ typeDefs: [library.directiveTypeDefs, SDL], resolvers }),
  );
  const document = parse('{ items { id price } }');

  return {
    /** Microseconds of CPU for each read. */
    async read(count: number) {
      let release = () => {};
      let holding: Promise<void> | undefined;
      if (config.lock === 'released') await breakwater.withLock('k', () => {});
      if (config.lock === 'held') {
        await new Promise<void>((entered) => {
          holding = breakwater.withLock('k', () => new Promise<void>((end) => ((release = end), entered())));
        });
      }
      const before = process.cpuUsage();
      for (let i = 0; i < count; i++) {
        const { errors } = await execute({ schema, document, contextValue: {} });
        if (errors) throw errors[0]!;
      }
      const { user, system } = process.cpuUsage(before);
      release();
      await holding;
      return (user + system) / count;
    },
  };
}
