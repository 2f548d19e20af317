import { requireViewer } from '../auth';
import { decodeCursor, encodeCursor } from '../cursor';
import { findCart } from '../data/carts';
import { listCategories } from '../data/categories';
import { listOrders } from '../data/orders';
import { countProducts, listBestSellers, listProducts } from '../data/products';
import { checkRange, MAX_INT, rowId } from '../input';
import type { QueryResolvers } from './types.generated';

const MAX_PAGE_SIZE = 100;

export const Query: QueryResolvers = {
  product: (_, { id }, { loaders }) => loaders.product.load(rowId(id)),

  products: (_, { categoryId, first, offset }, { database }) =>
    listProducts(database, {
      categoryId: categoryId == null ? null : rowId(categoryId),
      limit: checkRange('first', first, 0, MAX_PAGE_SIZE),
      offset: checkRange('offset', offset, 0, MAX_INT),
    }),

  productConnection: async (_, args, { database }) => {
    const categoryId = args.categoryId == null ? null : rowId(args.categoryId);
    const first = checkRange('first', args.first, 0, MAX_PAGE_SIZE);
    const afterId = args.after == null ? 0 : decodeCursor(args.after);
    const [products, totalCount] = await Promise.all([
      // One row more than the page shows whether there is a next page.
      listProducts(database, { categoryId, afterId, limit: first + 1 }),
      countProducts(database, categoryId),
    ]);
    const edges = products.slice(0, first).map((node) => ({ node, cursor: encodeCursor(node.id) }));
    return {
      edges,
      totalCount,
      pageInfo: {
        hasNextPage: products.length > first,
        // Relay allows false here when paging forwards.
        hasPreviousPage: false,
        startCursor: edges.at(0)?.cursor ?? null,
        endCursor: edges.at(-1)?.cursor ?? null,
      },
    };
  },

  categories: (_, _args, { database }) => listCategories(database),
  bestSellers: (_, _args, { database }) => listBestSellers(database),
  cart: (_, _args, context) => findCart(context.database, requireViewer(context)),
  orders: (_, _args, context) => listOrders(context.database, requireViewer(context)),
};
