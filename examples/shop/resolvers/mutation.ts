import { requireViewer } from '../auth';
import type { Context } from '../context';
import { deleteCartItem, findCart, putCartItem } from '../data/carts';
import { moveToSale, placeSaleOrder } from '../data/flashSales';
import { payOrder, placeOrder } from '../data/orders';
import { deleteProduct, insertProduct, updateProduct, type Product } from '../data/products';
import { insertReview } from '../data/reviews';
import { badInput, checkRange, checkText, notFound, rowId } from '../input';
import { saleCounter } from '../saleCounter';
import type { MutationResolvers } from './types.generated';

// The highest price times the highest quantity still fits in a GraphQL Int.
const MAX_PRICE_CENTS = 10_000_000;
const MAX_QUANTITY = 100;
const MAX_STOCK = 1_000_000;

const checkName = (name: string): string => checkText('name', name, 200);
const checkPrice = (cents: number): number => checkRange('priceCents', cents, 0, MAX_PRICE_CENTS);
const checkStock = (stock: number): number => checkRange('stock', stock, 0, MAX_STOCK);

async function checkCategory(id: string, { loaders }: Context): Promise<number> {
  const category = (await loaders.category.load(rowId(id))) ?? notFound('category', id);
  return category.id;
}

const tooFew = (quantity: number, left: number): Error =>
  badInput(`Not enough stock: asked for ${quantity}, with ${left} left.`);

async function productInStock(id: string, quantity: number, { loaders }: Context): Promise<Product> {
  const product = (await loaders.product.load(rowId(id))) ?? notFound('product', id);
  if (product.stock < quantity) throw tooFew(quantity, product.stock);
  return product;
}

export const Mutation: MutationResolvers = {
  createProduct: async (_, { input }, context) =>
    insertProduct(context.database, {
      name: checkName(input.name),
      priceCents: checkPrice(input.priceCents),
      stock: checkStock(input.stock),
      categoryId: await checkCategory(input.categoryId, context),
    }),

  updateProduct: async (_, { id, input }, context) => {
    const product = await updateProduct(context.database, rowId(id), {
      name: input.name == null ? undefined : checkName(input.name),
      priceCents: input.priceCents == null ? undefined : checkPrice(input.priceCents),
      stock: input.stock == null ? undefined : checkStock(input.stock),
      categoryId: input.categoryId == null ? undefined : await checkCategory(input.categoryId, context),
    });
    return product ?? notFound('product', id);
  },

  deleteProduct: async (_, { id }, { database }) =>
    (await deleteProduct(database, rowId(id))) ?? notFound('product', id),

  addReview: async (_, { productId, input }, context) => {
    const review = await insertReview(context.database, {
      productId: rowId(productId),
      author: requireViewer(context),
      rating: checkRange('rating', input.rating, 1, 5),
      body: checkText('body', input.body, 2000),
    });
    return review ?? notFound('product', productId);
  },

  setCartQuantity: async (_, { productId, quantity }, context) => {
    const { database } = context;
    const viewer = requireViewer(context);
    checkRange('quantity', quantity, 0, MAX_QUANTITY);
    if (quantity === 0) await deleteCartItem(database, viewer, rowId(productId));
    else if (!(await putCartItem(database, viewer, rowId(productId), quantity)))
      notFound('product', productId);
    return findCart(database, viewer);
  },

  // A read, a check and a write: without @locked, two buyers would both see the last item.
  buy: async (_, { productId, quantity }, context, info) => {
    const product = await productInStock(
      productId,
      checkRange('quantity', quantity, 1, MAX_QUANTITY),
      context,
    );
    const { fence } = context.breakwater.currentLock(info);
    return placeOrder(context.database, requireViewer(context), product, quantity, fence);
  },

  pay: async (_, { orderId }, context) =>
    (await payOrder(context.database, requireViewer(context), rowId(orderId))) ??
    notFound('open order', orderId),

  stockFlashSale: async (_, { productId, quantity }, context, info) => {
    const product = await productInStock(productId, checkRange('quantity', quantity, 1, MAX_STOCK), context);
    const { fence } = context.breakwater.currentLock(info);
    await saleCounter(context, product.id).giveBack(() =>
      moveToSale(context.database, product, quantity, fence),
    );
    return { ...product, stock: product.stock - quantity };
  },

  flashBuy: async (_, { productId, quantity }, context) => {
    checkRange('quantity', quantity, 1, MAX_QUANTITY);
    const id = rowId(productId) || notFound('product', productId);
    const viewer = requireViewer(context);
    const counter = saleCounter(context, id);
    const sale = await counter.take(quantity, () => placeSaleOrder(context.database, viewer, id, quantity));
    if (!sale.taken) throw tooFew(quantity, sale.left);
    if (sale.value) return sale.value;
    // The database has the last word. It differs from the counter when, say, the product has been deleted.
    await counter.reconcile();
    throw badInput('The sale no longer has that much stock.');
  },
};
