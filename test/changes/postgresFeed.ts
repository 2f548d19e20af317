import { pollUntil } from '../support/pollUntil';
import { startPostgres } from '../support/postgres';
import { fixesIn, PRODUCTS, rig, servers } from './feedRig';

export function postgresFeed() {
  test.concurrent('keeps values exact, also those too large to be sent again', async () => {
    const feed = await rig(
      'postgres',
      `CREATE TABLE things (id uuid, amount numeric, day date, flag bool, raw bytea, refs bigint[], big text, n int);
       ALTER TABLE things REPLICA IDENTITY FULL, ALTER big SET STORAGE EXTERNAL`,
      {
        things: ['id', 'amount', 'day', 'flag', 'raw', 'refs', 'big'].map((name) => `${name}:{row.${name}}`),
      },
    );
    await feed.follow();
    const tags = await feed.tagsOf(`INSERT INTO things VALUES ('A0EEBC99-9C0B-4EF8-BB6D-6BB9BD380A11',
      12345678901234567890.50, '2024-02-29', true, '\\x00ff', '{1,9007199254740993}', repeat('x', 9000))`);
    expect(tags).toEqual([
      'amount:12345678901234567890.50',
      expect.stringMatching(/^big:.{43}$/),
      'day:2024-02-29',
      'flag:true',
      'id:a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11',
      'raw:00ff',
      'refs:1',
      'refs:9007199254740993',
    ]);
    expect(await feed.tagsOf('UPDATE things SET n = 1')).toEqual(tags);
  });

  test.concurrent('follows partitions, new ones too', async () => {
    const feed = await rig(
      'postgres',
      `${PRODUCTS} PARTITION BY RANGE (id);
       CREATE TABLE low PARTITION OF products FOR VALUES FROM (0) TO (10);
       CREATE TABLE high PARTITION OF products FOR VALUES FROM (10) TO (20)`,
    );
    await feed.follow();
    expect(await feed.tagsOf('INSERT INTO low VALUES (1, 1)')).toEqual(['Product:1']);
    expect(await feed.tagsOf('UPDATE products SET id = 11')).toEqual(['Product:1', 'Product:11']);
    expect(await feed.tagsOf('TRUNCATE high')).toEqual(['Product']);
    await feed.sql('CREATE TABLE top PARTITION OF products DEFAULT');
    await feed.until('Product');
    expect(await feed.tagsOf('INSERT INTO products VALUES (99, 1)')).toContain('Product:99');
  });

  test.concurrent('fires the types when the slot was dropped, made again, or moved by another', async () => {
    const feed = await rig('postgres');
    const drop = `SELECT pg_drop_replication_slot('${feed.name}')`;
    const cases = [
      [drop],
      [drop, `SELECT pg_create_logical_replication_slot('${feed.name}', 'pgoutput')`],
      [`SELECT pg_replication_slot_advance('${feed.name}', pg_current_wal_lsn())`],
    ];
    await feed.follow();
    for (const [id, statements] of cases.entries()) {
      await feed.stop();
      await feed.sql(`INSERT INTO products VALUES (${id}, 1)`);
      for (const statement of statements) {
        await pollUntil('an idle slot', () => feed.sql(statement).catch(() => false as const));
      }
      expect(await feed.follow()).toEqual(['Product']);
    }
  });

  test.concurrent('makes the slot again when it cannot get past a dropped publication', async () => {
    const feed = await rig('postgres');
    await feed.follow();
    await feed.stop();
    await feed.sql('DROP PUBLICATION breakwater');
    await feed.sql('INSERT INTO products VALUES (1, 1)');
    await feed.start();
    await pollUntil('a new slot', async () => (await feed.logged()).includes('its slot is new'));
    expect(await feed.tagsOf()).toContain('Product');
    await pollUntil('the stream', async () =>
      (await feed.tagsOf('UPDATE products SET price = 2')).includes('Product:1'),
    );
  });

  test.concurrent(
    'moves the slot while its tables are idle, and exactly as far as the stored position',
    async () => {
      const feed = await rig('postgres', `${PRODUCTS}; CREATE TABLE other (id int)`);
      await feed.follow();
      await feed.sql('INSERT INTO other VALUES (1)');
      const [{ lsn }] = await feed.sql('SELECT pg_current_wal_lsn() AS lsn');
      await pollUntil('the slot to move', async () => {
        const { at } = JSON.parse((await feed.position()).text);
        const moved = await feed.sql(`SELECT FROM pg_replication_slots WHERE slot_name = '${feed.name}'
        AND confirmed_flush_lsn >= '${lsn}' AND confirmed_flush_lsn = '${at}'`);
        return moved.length === 1;
      });
    },
  );

  test.concurrent('fires the types after a write that began before its table was published', async () => {
    const feed = await rig('postgres');
    await feed.follow({ tables: {} });
    await feed.stop();
    const writer = servers.connect(feed.url);
    await writer('BEGIN; INSERT INTO products VALUES (1, 1)');
    await feed.start();
    await feed.until('Product');
    await writer('COMMIT');
    await feed.until('Product');
  });

  test.concurrent('refuses a replica identity or a privilege, with SQL that mends it', async () => {
    const feed = await rig(
      'postgres',
      `${PRODUCTS}; CREATE TABLE notes (body text); CREATE ROLE "App User" LOGIN`,
      { products: ['Price:{row.price}'], notes: ['Note'] },
    );
    const item = { postgres: feed.url.replace('postgres@', 'App%20User@') };
    const applied: string[] = [];
    for (let round = 0; round < 3; round++) {
      const fixes = fixesIn(await feed.refusal(item));
      for (const fix of fixes) await feed.sql(fix);
      applied.push(...fixes);
    }
    expect(applied).toEqual([
      'ALTER TABLE public.products REPLICA IDENTITY FULL;',
      'ALTER TABLE public.notes REPLICA IDENTITY FULL;',
      'ALTER ROLE "App User" REPLICATION;',
      'CREATE PUBLICATION "breakwater" FOR TABLE ONLY public.products, ONLY public.notes, ONLY public.barrier;',
    ]);
    await feed.follow(item);
    expect(await feed.tagsOf('INSERT INTO products VALUES (1, 5)')).toEqual(['Price:5']);
    expect(await feed.refusal({}, { namespace: 'other' }, 'other')).toContain(
      'read by another program or namespace',
    );
  });

  test.concurrent('an instance with other tables says so, and fires its own types', async () => {
    const feed = await rig('postgres');
    await feed.follow();
    await feed.start({ tables: { products: ['Item:{row.id}'] } }, {}, 'second');
    await feed.until('Item');
    expect(await feed.logged('second')).toContain('followed by an instance with other tables');
  });

  test.concurrent(
    'on a server of its own: wal_level, a commit that readers cannot see yet, and an invalidated slot',
    async () => {
      const server = await startPostgres({ settings: { max_slot_wal_keep_size: '1MB' } });
      try {
        const feed = await rig('postgres');
        const sql = servers.connect(server.url);
        const item = { postgres: server.url };
        await sql(`${PRODUCTS}; CREATE TABLE barrier (id int PRIMARY KEY)`);
        const fixes = fixesIn(await feed.refusal(item));
        expect(fixes).toEqual(['ALTER SYSTEM SET wal_level = logical;']);
        await sql(fixes[0]!);
        await sql("ALTER SYSTEM SET synchronous_standby_names = 'absent'");
        await sql('ALTER SYSTEM SET synchronous_commit = local');
        await server.restart();
        await feed.start(item);
        await feed.until('Product');

        // The commit is streamed at once, and waits for a standby that never comes.
        const commit = servers.connect(server.url)(
          'SET synchronous_commit = on; INSERT INTO products VALUES (1, 1)',
        );
        await feed.until('Product:1');
        expect(await sql('SELECT * FROM products')).toEqual([]);
        await sql("SELECT pg_cancel_backend(pid) FROM pg_stat_activity WHERE wait_event = 'SyncRep'");
        await commit;
        await feed.until('Product:1');

        await feed.stop();
        await pollUntil('a lost slot', async () => {
          await sql('UPDATE products SET price = price + 1; SELECT pg_switch_wal(); CHECKPOINT');
          return (await sql('SELECT wal_status FROM pg_replication_slots'))[0].wal_status === 'lost';
        });
        await feed.start(item);
        await feed.until('Product');
        await sql('INSERT INTO products VALUES (2, 1)');
        await feed.until('Product:2');
      } finally {
        await server.stop();
      }
    },
  );
}
