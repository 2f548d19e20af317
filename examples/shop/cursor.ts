import { badInput, rowId } from './input';

export function encodeCursor(id: number): string {
  return Buffer.from(String(id)).toString('base64url');
}

export function decodeCursor(cursor: string): number {
  const id = rowId(Buffer.from(cursor, 'base64url').toString());
  if (id === 0) throw badInput('Expected after to be a cursor from an earlier page.');
  return id;
}
