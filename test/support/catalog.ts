import { gate } from './gate';

/** A small origin whose reads can be counted, stalled and made to fail. `policy` goes on `Query.product`. */
export function createCatalog(policy = '@cached(ttl: 60, jitter: 0, scope: PUBLIC)', more = '') {
  const stalls: ReturnType<typeof gate>[] = [];
  const names = new Map([
    ['1', 'old'],
    ['2', 'other'],
  ]);
  const catalog = {
    names,
    /** What reads see. Point it at a copy to make a replica that lags. */
    replica: names,
    maker: 'acme',
    reads: 0,
    failure: undefined as Error | undefined,

    /** The next read takes its row and then waits. */
    stallNextRead() {
      stalls.push(gate());
      return stalls.at(-1)!;
    },

    async read(id: string) {
      catalog.reads++;
      const { failure, maker } = catalog;
      const name = catalog.replica.get(id);
      await stalls.shift()?.pass();
      if (failure) throw failure;
      return name === undefined ? null : { id, name, maker: { id: '9', name: maker } };
    },

    sdl: `
      type Maker { id: ID!, name: String! }
      type Product { id: ID!, name: String!, maker: Maker }
      type Query { product(id: ID!): Product ${policy} }
      type Mutation { rename(id: ID!, name: String!): Product, renameMaker(name: String!): Maker }
      ${more}`,

    resolvers: {
      Query: { product: (_: unknown, { id }: any) => catalog.read(id) },
      Mutation: {
        rename: (_: unknown, { id, name }: any) => (names.set(id, name), { id, name }),
        renameMaker: (_: unknown, { name }: any) => ({ id: '9', name: (catalog.maker = name) }),
      },
    } as any,
  };
  return catalog;
}

export type Catalog = ReturnType<typeof createCatalog>;

/** The catalog's operations on one instance. */
export function clientOf<Instance extends { data(source: string, context?: unknown): Promise<any> }>(
  instance: Instance,
) {
  return {
    ...instance,
    name: async (id = 1, context?: unknown) =>
      (await instance.data(`{ product(id: ${id}) { name } }`, context)).product?.name,
    maker: async () => (await instance.data('{ product(id: 1) { maker { name } } }')).product.maker.name,
    rename: (name: string, id = 1) =>
      instance.data(`mutation { rename(id: ${id}, name: "${name}") { name } }`),
    renameMaker: (name: string) => instance.data(`mutation { renameMaker(name: "${name}") { name } }`),
  };
}
