import type { createOrigin } from './origin';

const MINE = '@cached(ttl: 600, nullTtl: 600)';
const OPEN = '@cached(ttl: 600, nullTtl: 600, scope: PUBLIC)';

/** The model in three subgraphs, annotated for the gateway and the library alike. Each link crosses to another. */
export function modelSubgraphs({ resolvers }: ReturnType<typeof createOrigin>) {
  const { Query, Mutation, Product, Category, Hit } = resolvers;
  const pick = (from: any, ...names: string[]) => Object.fromEntries(names.map((name) => [name, from[name]]));
  const lookUp = (load: typeof Query.product) => (key: any) => load(null, key, {});
  return {
    products: {
      sdl: `
        type Product @key(fields: "id") ${OPEN} {
          id: ID!
          name: String!
          category: Category ${OPEN}
        }
        type Category @key(fields: "id", resolvable: false) ${OPEN} { id: ID! }
        type Edge ${OPEN} { node: Product! }
        type Page ${OPEN} { edges: [Edge!]! totalCount: Int! }
        type Payload { product: Product }
        type Count { count: Int! }
        union Hit = Product | Category
        input Where { id: ID name: String }
        type Query {
          product(id: ID!): Product ${OPEN} @singleFlight
          page(first: Int!): Page! ${OPEN}
          search(name: String!): [Hit!]! ${MINE}
        }
        type Mutation {
          createProduct(name: String!, categoryId: ID!): Payload!
          renameProduct(id: ID!, name: String!): Product @locked(key: "product:{args.id}")
          moveThenFail(productId: ID!, categoryId: ID!): Boolean
          deleteProducts(where: Where!): Count!
        }`,
      resolvers: {
        Hit,
        Query: pick(Query, 'product', 'page', 'search'),
        Mutation: pick(Mutation, 'createProduct', 'renameProduct', 'moveThenFail', 'deleteProducts'),
        Product: { ...pick(Product, 'category'), __resolveReference: lookUp(Query.product) },
      },
    },
    categories: {
      sdl: `
        type Category @key(fields: "id") ${OPEN} { id: ID! name: String! products: [Product!]! ${OPEN} }
        type Product @key(fields: "id", resolvable: false) ${OPEN} { id: ID! }
        type Query { category(id: ID!): Category ${MINE} }
        type Mutation { renameCategory(id: ID!, name: String!): Category }`,
      resolvers: {
        Query: pick(Query, 'category'),
        Mutation: pick(Mutation, 'renameCategory'),
        Category: { ...Category, __resolveReference: lookUp(Query.category) },
      },
    },
    likes: {
      sdl: `
        type Product @key(fields: "id") ${MINE} { id: ID! liked: Boolean! ${MINE} }
        type Query {
          favourites: [Product!]!
          likes: Int @cached(ttl: 600, scope: PRIVATE, tags: ["Product[]"])
        }
        type Mutation { like(productId: ID!): Boolean }`,
      resolvers: {
        Query: pick(Query, 'favourites', 'likes'),
        Mutation: pick(Mutation, 'like'),
        Product: pick(Product, 'liked'),
      },
    },
  };
}
