import { ApolloServer } from '@apollo/server';
import { makeExecutableSchema } from '@graphql-tools/schema';
import type { WorkerSetup } from '../../test/support/fleet';

export interface Origin {
  stock(): number;
}

const typeDefs = /* GraphQL */ `
  type Product {
    id: ID!
    stock: Int!
  }
  type Query {
    product(id: ID!): Product @cached(ttl: 3600, scope: PUBLIC)
  }
  type Mutation {
    setStock(id: ID!, stock: Int!): Product
  }
`;

const READ = '{ product(id: 1) { stock } }';
const WRITE = 'mutation ($stock: Int!) { product: setStock(id: 1, stock: $stock) { stock } }';

export default async function start({ library, parent, config }: WorkerSetup<{ redis: string }, Origin>) {
  const makeSchema = () =>
    makeExecutableSchema({
      typeDefs: [library.directiveTypeDefs, typeDefs],
      resolvers: {
        Query: {
          product: async (_: unknown, { id }: { id: string }) => ({ id, stock: await parent.stock() }),
        },
        // The parent has changed the row already, so that no IPC is timed.
        Mutation: { setStock: (_: unknown, args: object) => ({ ...args }) },
      },
    });
  const breakwater = await library.createBreakwater({ viewer: () => null, redis: config.redis });
  const servers = {
    'no cache': new ApolloServer({ schema: makeSchema() }),
    breakwater: new ApolloServer({
      schema: breakwater.apply(makeSchema()),
      plugins: [breakwater.apolloPlugin()],
    }),
  };
  type Name = keyof typeof servers;

  const stockFrom = async (name: Name, query: string, variables = {}) => {
    const { body } = await servers[name].executeOperation({ query, variables });
    // `extensions` would say that the invalidation is only queued, which is quicker than the real thing.
    if (body.kind !== 'single' || body.singleResult.errors || body.singleResult.extensions) {
      throw new Error(`Wrong answer: ${JSON.stringify(body)}`);
    }
    return (body.singleResult.data?.product as { stock: number }).stock;
  };

  return {
    read: (name: Name) => stockFrom(name, READ),
    async write(name: Name, stock: number) {
      const beganMs = performance.now();
      const answer = await stockFrom(name, WRITE, { stock });
      return { answer, tookMs: performance.now() - beganMs };
    },
  };
}
