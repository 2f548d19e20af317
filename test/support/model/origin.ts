import { GraphQLError } from 'graphql';

export const modelSdl = `
  type Product @cached(ttl: 600) {
    id: ID!
    name: String!
    category: Category
    liked: Boolean! @cached(ttl: 600)
  }
  type Category { id: ID! name: String! products: [Product!]! @cached(ttl: 600, scope: PUBLIC) }
  type Edge { node: Product! }
  type Page { edges: [Edge!]! totalCount: Int! }
  type Payload { product: Product }
  type Count { count: Int! }
  union Hit = Product | Category
  input Where { id: ID name: String }
  type Query {
    product(id: ID!): Product @cached(ttl: 600, nullTtl: 600, scope: PUBLIC) @singleFlight
    category(id: ID!): Category @cached(ttl: 600, nullTtl: 600)
    page(first: Int!): Page! @cached(ttl: 600, scope: PUBLIC)
    search(name: String!): [Hit!]! @cached(ttl: 600)
    favourites: [Product!]!
    likes: Int @cached(ttl: 600, scope: PRIVATE, tags: ["Product[]"])
  }
  type Mutation {
    createProduct(name: String!, categoryId: ID!): Payload!
    renameProduct(id: ID!, name: String!): Product
    moveThenFail(productId: ID!, categoryId: ID!): Boolean
    deleteProducts(where: Where!): Count!
    renameCategory(id: ID!, name: String!): Category
    like(productId: ID!): Boolean
  }`;

/** A small shop with a state of its own. `loads` counts the calls of cached resolvers. */
export function createOrigin() {
  let products: any[], categories: any[], likes: Set<string>, nextId: number;
  const find = (rows: any[], id: string) => rows.find((row) => row.id === id);
  const change = (rows: any[], id: string, changes: object) => {
    const row = find(rows, id);
    return row && { ...Object.assign(row, changes) };
  };
  const liked = (viewer: string) => products.filter(({ id }) => likes.has(`${viewer} ${id}`));
  const load =
    (read: (parent: any, args: any, context: any) => unknown) =>
    async (parent: any, args: any, context: any) => {
      origin.loads++;
      return structuredClone(read(parent, args, context));
    };

  const origin = {
    loads: 0,
    reset() {
      categories = ['1', '2'].map((id) => ({ id, name: 'a' }));
      products = ['1', '2'].map((id) => ({ id, name: 'b', categoryId: id }));
      likes = new Set();
      nextId = 3;
    },
    resolvers: {
      Hit: { __resolveType: (row: any) => ('categoryId' in row ? 'Product' : 'Category') },
      Product: {
        // Some rows come with their category joined, as an ORM gives them.
        category: (row: any) => row.joined ?? find(categories, row.categoryId),
        liked: load(({ id }, _, { viewer }) => likes.has(`${viewer} ${id}`)),
      },
      Category: { products: load(({ id }) => products.filter(({ categoryId }) => categoryId === id)) },
      Query: {
        product: load((_, { id }) => {
          const row = find(products, id);
          return row && { ...row, joined: find(categories, row.categoryId) };
        }),
        category: load((_, { id }) => find(categories, id)),
        page: load((_, { first }) => ({
          edges: products.slice(0, first).map((node) => ({ node })),
          totalCount: products.length,
        })),
        search: load((_, { name }) => [...products, ...categories].filter((row) => row.name === name)),
        favourites: load((_, __, { viewer }) => liked(viewer)),
        likes: load((_, __, { viewer }) => liked(viewer).length),
      },
      Mutation: {
        createProduct(_: any, args: any) {
          products.push({ id: String(nextId++), ...args });
          return { product: { ...products.at(-1) } };
        },
        renameProduct: (_: any, { id, name }: any) => change(products, id, { name }),
        renameCategory: (_: any, { id, name }: any) => change(categories, id, { name }),
        moveThenFail(_: any, { productId, categoryId }: any) {
          change(products, productId, { categoryId });
          throw new Error('Failed after the commit');
        },
        deleteProducts(_: any, { where }: any) {
          const before = products.length;
          products = products.filter(({ id, name }) => id !== where.id && name !== where.name);
          return { count: before - products.length };
        },
        like(_: any, { productId }: any, { viewer }: any) {
          if (!viewer) throw new GraphQLError('Sign in', { extensions: { code: 'UNAUTHENTICATED' } });
          return likes.delete(`${viewer} ${productId}`) || Boolean(likes.add(`${viewer} ${productId}`));
        },
      },
    },
  };
  origin.reset();
  return origin;
}
