import { insertReview } from '../../shop/data/reviews';
import { checkRange, checkText, notFound, rowId } from '../../shop/input';
import { signedIn } from '../context';
import type { Resolvers } from './reviews.generated';

export const reviews: Resolvers = {
  Mutation: {
    addReview: async (_, { productId, input: { rating, body } }, context) =>
      (await insertReview(context.database, {
        author: signedIn(context),
        productId: rowId(productId),
        rating: checkRange('rating', rating, 1, 5),
        body: checkText('body', body, 2000),
      })) ?? notFound('product', productId),
  },
  Product: {
    reviews: ({ id }, _args, { loaders }) => loaders.reviews.load(rowId(id)),
  },
};
