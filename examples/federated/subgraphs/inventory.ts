import { listOrders, placeOrder } from '../../shop/data/orders';
import { updateProduct } from '../../shop/data/products';
import { badInput, checkRange, notFound, rowId } from '../../shop/input';
import { signedIn } from '../context';
import type { Resolvers } from './inventory.generated';

export const inventory: Resolvers = {
  Query: {
    orders: (_, _args, context) => listOrders(context.database, signedIn(context)),
  },
  Mutation: {
    // A read, a check and a write. With no lock around them, the database turns away all but one of the buyers.
    buy: async (_, { productId, quantity }, context) => {
      const viewer = signedIn(context);
      checkRange('quantity', quantity, 1, 100);
      const product =
        (await context.loaders.product.load(rowId(productId))) ?? notFound('product', productId);
      if (product.stock < quantity)
        throw badInput(`Not enough stock: asked for ${quantity}, with ${product.stock} left.`);
      return placeOrder(context.database, viewer, product, quantity, context.fence);
    },
    setStock: async (_, { productId, stock }, context) => {
      signedIn(context);
      checkRange('stock', stock, 0, 1_000_000);
      const product = await updateProduct(context.database, rowId(productId), { stock });
      return product ?? notFound('product', productId);
    },
  },
  Product: {
    __resolveReference: ({ id }, { loaders }) => loaders.product.load(rowId(id)),
  },
  Order: {
    product: (order, _args, { loaders }) =>
      order.productId === null ? null : loaders.product.load(order.productId),
  },
};
