import type { StockCounter } from 'graphql-breakwater';
import type { Services } from './context';
import { saleStock } from './data/flashSales';

export function saleCounter({ breakwater, database }: Services, productId: number): StockCounter {
  return breakwater.stockCounter(`sale:${productId}`, { load: () => saleStock(database, productId) });
}
