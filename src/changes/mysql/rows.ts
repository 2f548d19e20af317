import { isDeepStrictEqual } from 'node:util';
import type { DeleteRowsEvent, RowData, UpdateRowsEvent, WriteRowsEvent } from '@vlasky/zongji';
import { textsOfHex } from '../mapping';
import type { Row } from '../mapping';
import type { TagSet } from '../tagSet';
import type { Catalog } from './catalog';

/** The client gives null for a column that was not logged, as a session may choose. Only these tell the two apart. */
interface Images {
  columns_present_bitmap: Buffer;
  columns_present_bitmap2?: Buffer;
}

function textsOf(value: unknown): string[] | undefined {
  if (Buffer.isBuffer(value)) return textsOfHex(value.toString('hex'));
  if (typeof value === 'string') return [value];
  return value === null || typeof value === 'number' ? [String(value)] : undefined;
}

/** Adds the tags of one event's rows. */
export function fireRows(
  event: WriteRowsEvent | UpdateRowsEvent | DeleteRowsEvent,
  catalog: Catalog,
  tags: TagSet,
): void {
  const entry = event.tableMap[event.tableId];
  const watched = entry && catalog.find(entry.parentSchema, entry.tableName);
  if (!watched) return;

  const names = entry.columnSchemas.map(({ COLUMN_NAME }) => COLUMN_NAME);
  const logged = (bitmap: Buffer | undefined): Set<string> =>
    new Set(names.filter((_, index) => ((bitmap?.[index >> 3] ?? 0) >> (index & 7)) & 1));
  const images = event as unknown as Images;
  const [inFirst, inSecond] = [logged(images.columns_present_bitmap), logged(images.columns_present_bitmap2)];
  const first =
    (data: RowData): Row =>
    (name) =>
      inFirst.has(name) ? textsOf(data[name]) : undefined;
  const fire = (row: Row): void => {
    for (const table of watched.tables) table.fire(row, tags);
  };

  if (event.getTypeName() !== 'UpdateRows') {
    for (const data of event.rows as RowData[]) fire(first(data));
    if (event.getTypeName() !== 'DeleteRows') return;
    for (const { onDelete, types } of watched.cascades) if (onDelete) tags.add(types);
    return;
  }
  for (const { before, after } of (event as UpdateRowsEvent).rows) {
    const old = first(before);
    fire(old);
    fire((name) => (inSecond.has(name) ? textsOf(after[name]) : old(name)));
    const isChanged = (name: string): boolean =>
      inSecond.has(name) && !isDeepStrictEqual(before[name], after[name]);
    for (const { onUpdate, types } of watched.cascades) if (onUpdate.some(isChanged)) tags.add(types);
  }
}
