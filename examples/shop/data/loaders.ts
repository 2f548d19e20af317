import DataLoader from 'dataloader';
import { findCategories, type Category } from './categories';
import type { Sql } from './database';
import { findProducts, type Product } from './products';
import { listReviews, type Review } from './reviews';

export interface Loaders {
  product: DataLoader<number, Product | null>;
  category: DataLoader<number, Category | null>;
  reviews: DataLoader<number, Review[]>;
}

// The loaders only batch. If they remembered rows, a request's second mutation would read what its first replaced.
const OPTIONS = { cache: false };

export function createLoaders(sql: Sql): Loaders {
  return {
    product: new DataLoader(async (ids) => inOrder(ids, await findProducts(sql, ids)), OPTIONS),
    category: new DataLoader(async (ids) => inOrder(ids, await findCategories(sql, ids)), OPTIONS),
    reviews: new DataLoader(async (productIds) => {
      const reviews = await listReviews(sql, productIds);
      return productIds.map((id) => reviews.filter((review) => review.productId === id));
    }, OPTIONS),
  };
}

function inOrder<Row extends { id: number }>(ids: readonly number[], rows: Row[]): (Row | null)[] {
  const byId = new Map(rows.map((row) => [row.id, row]));
  return ids.map((id) => byId.get(id) ?? null);
}
