import { Pool, type PoolClient } from 'pg';

export interface Sql {
  query<Row extends object>(text: string, values?: unknown[]): Promise<{ rows: Row[] }>;
}

export interface Database extends Sql {
  transaction<Result>(work: (sql: Sql) => Promise<Result>): Promise<Result>;
  close(): Promise<void>;
}

/** Connects to the PostgreSQL server at `url`, or with none starts an embedded one, in memory. */
export async function openDatabase(url: string | undefined): Promise<Database> {
  if (url !== undefined) return connect(url);
  const { PGlite } = await import('@electric-sql/pglite');
  return PGlite.create();
}

/** The row of a statement that always returns one. */
export function onlyRow<Row>({ rows: [row] }: { rows: Row[] }): Row {
  if (row === undefined) throw new Error('Expected the statement to return a row, but it returned none.');
  return row;
}

function connect(connectionString: string): Database {
  const pool = new Pool({ connectionString });
  // With no listener, a dropped connection would end the process. The pool replaces it.
  pool.on('error', () => undefined);
  pool.on('connect', (client) => {
    client.on('error', (error) => {
      console.error(`Lost a PostgreSQL connection: ${error.message}`);
    });
  });

  return {
    query: <Row extends object>(text: string, values?: unknown[]) => pool.query<Row>(text, values),
    transaction: async (work) => transact(await pool.connect(), work),
    close: () => pool.end(),
  };
}

async function transact<Result>(client: PoolClient, work: (sql: Sql) => Promise<Result>): Promise<Result> {
  try {
    await client.query('BEGIN');
    const result = await work(client);
    await client.query('COMMIT');
    client.release();
    return result;
  } catch (error) {
    // Closing the connection rolls back, also where a ROLLBACK could no longer be sent.
    client.release(true);
    throw error;
  }
}
