import type { Services } from './context';
import { closeOrder, listOverdueOrders, type OverdueOrder } from './data/orders';
import { invalidate } from './invalidate';
import { saleCounter } from './saleCounter';

async function close(services: Services, order: OverdueOrder): Promise<unknown> {
  const { breakwater, database } = services;
  const { id, productId, flash } = order;
  const write = async (): Promise<number> => {
    const units = await closeOrder(database, order);
    await invalidate(breakwater, [`Order:${id}`, ...(productId === null ? [] : [`Product:${productId}`])]);
    return units;
  };
  if (productId === null) return write();
  if (flash) return saleCounter(services, productId).giveBack(write);
  return breakwater.withLock(`stock:${productId}`, write, { wait: 30 });
}

/** Every instance schedules the job, and one of them runs it in each period. */
export function scheduleClosing(services: Services, paySeconds: number): void {
  services.breakwater.schedule(
    'close unpaid orders',
    async ({ signal }) => {
      for (const order of await listOverdueOrders(services.database, paySeconds)) {
        signal.throwIfAborted();
        await close(services, order);
      }
    },
    { every: Math.min(Math.max(paySeconds, 1), 60) },
  );
}
