import { listCategories } from '../../shop/data/categories';
import { listProducts, updateProduct } from '../../shop/data/products';
import { checkRange, checkText, MAX_INT, notFound, rowId } from '../../shop/input';
import { signedIn } from '../context';
import type { Resolvers } from './products.generated';

export const products: Resolvers = {
  Query: {
    product: (_, { id }, { loaders }) => loaders.product.load(rowId(id)),
    products: (_, args, { database }) =>
      listProducts(database, {
        limit: checkRange('first', args.first, 0, 100),
        offset: checkRange('offset', args.offset, 0, MAX_INT),
        categoryId: args.categoryId == null ? null : rowId(args.categoryId),
      }),
    categories: (_, _args, { database }) => listCategories(database),
  },
  Mutation: {
    updateProduct: async (_, { id, input: { name, priceCents } }, context) => {
      signedIn(context);
      const product = await updateProduct(context.database, rowId(id), {
        name: name == null ? undefined : checkText('name', name, 200),
        priceCents: priceCents == null ? undefined : checkRange('priceCents', priceCents, 0, 10_000_000),
      });
      return product ?? notFound('product', id);
    },
  },
  Product: {
    __resolveReference: ({ id }, { loaders }) => loaders.product.load(rowId(id)),
    category: async ({ categoryId }, _args, { loaders }) => {
      const category = await loaders.category.load(categoryId);
      if (category === null) throw new Error(`Category ${categoryId} is missing.`);
      return category;
    },
  },
};
