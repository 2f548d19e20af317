import { Mutation } from './mutation';
import { Query } from './query';
import type { Resolvers } from './types.generated';

// No resolver reads the cache or takes a lock: the directives in schema/shop.graphql do both.
export const resolvers: Resolvers = {
  Query,
  Mutation,
  Product: {
    category: async ({ id, categoryId }, _args, { loaders }) => {
      const category = await loaders.category.load(categoryId);
      if (category === null) throw new Error(`Product ${id} is in category ${categoryId}, which is missing.`);
      return category;
    },
    reviews: ({ id }, _args, { loaders }) => loaders.reviews.load(id),
  },
  Order: {
    product: ({ productId }, _args, { loaders }) =>
      productId === null ? null : loaders.product.load(productId),
  },
};
