import type { Request } from './history';
import type { Random } from './random';
import { FIRST_MISSING_ROW, PAGE_SIZE, READ_FIELDS } from './shelf';

const BUSY_ROWS = 60;
const VIEWERS = ['ann', 'bob', 'cy', null];

/** Read all the time and written only by faults, so that no later write covers up a lost delete. */
export const QUIET_ROWS = [100, 101, 102] as const;
/** The workload never touches them, so a fault's own read is sure to load. */
export const COLD_ROWS = [200, 201] as const;

/** Returns the source of one round's requests. `writeShare` of them are mutations. */
export function createWorkload(random: Random, writeShare: number): () => Request {
  let nextRow = FIRST_MISSING_ROW;
  const busyRow = () => Math.floor(BUSY_ROWS * random.fraction() ** 3);
  const rowToRead = () => {
    const draw = random.fraction();
    if (draw < 0.75) return busyRow();
    // Around the next row to be created: nulls, and lists that are about to grow.
    return draw < 0.88 ? nextRow - 2 + random.below(5) : random.pick(QUIET_ROWS);
  };

  return () => {
    const viewer = random.pick(VIEWERS);
    if (random.fraction() < writeShare) {
      return random.fraction() < 0.15
        ? { field: 'create', key: nextRow++, viewer }
        : { field: 'update', key: busyRow(), viewer };
    }
    const field = random.pick(READ_FIELDS);
    const row = rowToRead();
    return { field, key: field === 'page' ? Math.floor(row / PAGE_SIZE) : row, viewer };
  };
}
