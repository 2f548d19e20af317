import type { Sql } from './database';

export interface Category {
  id: number;
  name: string;
}

export async function listCategories(sql: Sql): Promise<Category[]> {
  const { rows } = await sql.query<Category>('SELECT id, name FROM categories ORDER BY id');
  return rows;
}

export async function findCategories(sql: Sql, ids: readonly number[]): Promise<Category[]> {
  const { rows } = await sql.query<Category>('SELECT id, name FROM categories WHERE id = ANY($1)', [ids]);
  return rows;
}
