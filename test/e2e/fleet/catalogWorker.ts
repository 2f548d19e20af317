import { makeExecutableSchema } from '@graphql-tools/schema';
import { graphql } from 'graphql';
import type { WorkerSetup } from '../../support/fleet';

export interface Product {
  id: string;
  version: number;
}

/** The database. It lives in the parent, so that it counts for the whole fleet and survives a kill. */
export interface Origin {
  read(id: string): Promise<Product>;
  write(id: string, version: number): Promise<Product>;
}

export interface CatalogConfig {
  redis: string;
  namespace: string;
  delay?: number;
}

const typeDefs = /* GraphQL */ `
  type Product {
    id: ID!
    version: Int!
  }
  type Query {
    product(id: ID!): Product @cached(ttl: 600, scope: PUBLIC)
    hotProduct(id: ID!): Product @cached(ttl: 600, scope: PUBLIC) @singleFlight(wait: 25)
  }
  type Mutation {
    update(id: ID!, version: Int!): Product
  }
`;

export default async function start({ library, parent, config }: WorkerSetup<CatalogConfig, Origin>) {
  const breakwater = await library.createBreakwater({ viewer: () => null, ...config });
  const product = (_: unknown, { id }: Product) => parent.read(id);
  const update = (_: unknown, { id, version }: Product) => parent.write(id, version);
  const schema = breakwater.apply(
    makeExecutableSchema({
      typeDefs: [library.directiveTypeDefs, typeDefs],
      resolvers: { Query: { product, hotProduct: product }, Mutation: { update } },
    }),
  );

  const versionFrom = async (source: string): Promise<number> => {
    const { data, errors } = await graphql({ schema, source, contextValue: {} });
    if (errors) throw new Error(`Unexpected errors: ${JSON.stringify(errors)}`);
    return (data?.result as Product).version;
  };
  const read = (field: 'product' | 'hotProduct', id: string) =>
    versionFrom(`{ result: ${field}(id: "${id}") { version } }`);
  let burst: Promise<number[]> = Promise.resolve([]);

  return {
    read,
    update: (id: string, version: number) =>
      versionFrom(`mutation { result: update(id: "${id}", version: ${version}) { version } }`),
    /** Returns once every request has reached the cache. `endBurst` gives their answers. */
    async beginBurst(id: string, requests: number) {
      burst = Promise.all(Array.from({ length: requests }, () => read('hotProduct', id)));
      await new Promise(setImmediate);
    },
    endBurst: () => burst,
  };
}
