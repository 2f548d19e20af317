import { createConnection } from 'mysql2/promise';
import type { Block } from './pages';
import { mariadb, sample, shop } from './servers';

export async function runSql({ heading, text }: Block) {
  const statements = text.split(';').filter((statement) => statement.trim());
  if (heading.startsWith('MySQL')) {
    const connection = sample.own(await createConnection((await mariadb()).url), (open) => open.end());
    for (const statement of ['CREATE USER IF NOT EXISTS breakwater', ...statements])
      await connection.query(statement);
    return;
  }
  const { sql } = await shop();
  if (text.includes('pg_drop_replication_slot')) {
    await sql.query(`SELECT pg_create_logical_replication_slot('breakwater', 'pgoutput')
      WHERE NOT EXISTS (SELECT FROM pg_replication_slots WHERE slot_name = 'breakwater')`);
    await sql.query('DROP PUBLICATION IF EXISTS breakwater; CREATE PUBLICATION breakwater');
  }
  for (const statement of statements)
    await sql.query(statement, statement.includes('$2') ? [2, Date.now() * 1000] : []);
}
