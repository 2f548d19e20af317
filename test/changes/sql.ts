import { createPool } from 'mysql2/promise';
import { Pool } from 'pg';

export const KINDS = ['postgres', 'mysql'] as const;
export type Kind = (typeof KINDS)[number];

export interface Sql {
  /** Runs one or more statements, and gives the rows of a lone query. */
  (text: string): Promise<any[]>;
  close(): Promise<void>;
}

/** With one connection, statements share a session. It is opened again after a restart. */
export function openSql(url: string, connections = 1): Sql {
  if (url.startsWith('mysql')) {
    const pool = createPool({ uri: url, connectionLimit: connections, multipleStatements: true });
    const run = async (text: string) => (await pool.query(text))[0] as any[];
    return Object.assign(run, { close: () => pool.end() });
  }
  const pool = new Pool({ connectionString: url, max: connections, idleTimeoutMillis: 0 }).on(
    'error',
    () => {},
  );
  const run = async (text: string) => (await pool.query(text)).rows;
  return Object.assign(run, { close: () => pool.end() });
}

/** A table of the numbers from 1 up, in the column `seq`. */
export function numbers(kind: Kind, count: number): string {
  return kind === 'mysql' ? `seq_1_to_${count}` : `generate_series(1, ${count}) AS seq`;
}
