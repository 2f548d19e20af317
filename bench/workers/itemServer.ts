import { makeExecutableSchema } from '@graphql-tools/schema';
import { execute, parse } from 'graphql';
import type { WorkerSetup } from '../../test/support/fleet';

const typeDefs = /* GraphQL */ `
  type Item {
    id: ID!
    name: String!
  }
  type Slot {
    item: Item @cached(ttl: TTL, scope: PUBLIC, tags: ["Item:{result.id}"]) @singleFlight
  }
  type Query {
    slots(ids: [Int!]!): [Slot!]!
  }
  type Mutation {
    touch(id: ID!): Item @locked(key: "item:{args.id}")
  }
`;
const READ = parse('query ($ids: [Int!]!) { slots(ids: $ids) { item { name } } }');
const TOUCH = parse('mutation ($id: ID!) { touch(id: $id) { id } }');

export interface Config {
  ttl: number;
  options: object;
}

/** Entries by the million, each with a tag of its own. A negative id is a missing item. */
export default async function start({ library, config }: WorkerSetup<Config, object>) {
  let loads = 0;
  const itemOf = (id: number) => (id < 0 ? null : { id, name: `Item ${id}` });
  const breakwater = await library.createBreakwater({ viewer: () => null, ...config.options });
  const schema = breakwater.apply(
    makeExecutableSchema({
      typeDefs: [library.directiveTypeDefs, typeDefs.replace('TTL', String(config.ttl))],
      resolvers: {
        Query: { slots: (_: unknown, { ids }: { ids: number[] }) => ids.map((id) => ({ id })) },
        Slot: { item: ({ id }: { id: number }) => (loads++, itemOf(id)) },
        Mutation: { touch: (_: unknown, { id }: { id: string }) => itemOf(Number(id)) },
      },
    }),
  );

  async function read(ids: number[]) {
    const { data }: any = await execute({ schema, document: READ, variableValues: { ids } });
    if (ids.some((id, i) => data.slots[i].item?.name !== itemOf(id)?.name))
      throw new Error('A wrong answer.');
  }

  async function touch(id: number) {
    const { errors } = await execute({ schema, document: TOUCH, variableValues: { id } });
    if (errors) throw errors[0]!;
  }

  const range = (from: number, count: number) => Array.from({ length: count }, (_, i) => from + i);
  let next = 0;

  return {
    async fill(count: number) {
      for (let from = 0; from < count; from += 500) await read(range(from, 500));
    },

    /** Microseconds per request for one entry, chosen at random below `among`. */
    async hits(among: number, count: number) {
      const [loadsBefore, beganMs] = [loads, performance.now()];
      for (let i = 0; i < count; i++) await read([Math.floor(Math.random() * among)]);
      if (loads > loadsBefore) throw new Error('A read reached the origin.');
      return ((performance.now() - beganMs) * 1000) / count;
    },

    /** Microseconds per invalidation of one cached entity. */
    async invalidations(from: number, count: number) {
      const beganMs = performance.now();
      for (const id of range(from, count)) await breakwater.invalidate([`Item:${id}`], { delay: 0 });
      const micros = ((performance.now() - beganMs) * 1000) / count;
      const loadsBefore = loads;
      await read(range(from, count));
      if (loads - loadsBefore !== count) throw new Error('An invalidated entry was served.');
      return micros;
    },

    /** Reads, misses, locks and fires ids that were never seen before, for that long. */
    async churn(offset: number, forMs: number) {
      for (const endMs = performance.now() + forMs; performance.now() < endMs; next += 100) {
        const ids = range(offset + next, 100);
        await read(ids.map((id, i) => (i % 5 === 0 ? -id - 1 : id)));
        await Promise.all(ids.slice(0, 20).map(touch));
        await breakwater.invalidate(ids.slice(20).map((id) => `Item:${id}`));
      }
      globalThis.gc!();
      const { heapUsed, rss } = process.memoryUsage();
      return { heapUsed, rss, keys: next };
    },
  };
}
