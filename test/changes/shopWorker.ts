// An application with one type in each database, which it only reads.
import { makeExecutableSchema } from '@graphql-tools/schema';
import DataLoader from 'dataloader';
import { graphql } from 'graphql';
import type { WorkerSetup } from '../support/fleet';
import { KINDS, openSql, type Kind } from './sql';

const TYPES = { postgres: 'Book', mysql: 'Film' };

const SDL = `
  type Book { id: ID!  price: Int! }
  type Film { id: ID!  price: Int! }
  type Query {
    postgres(id: ID!): Book @cached(ttl: 3600, scope: PUBLIC) @bloom(type: "Book", key: "{args.id}")
    mysql(id: ID!): Film @cached(ttl: 3600, scope: PUBLIC) @bloom(type: "Film", key: "{args.id}")
  }`;

export default async function start({
  library,
  config: { redis, urls },
}: WorkerSetup<{ redis: string; urls: Record<Kind, string> }, object>) {
  const logged: string[] = [];
  const log = (message: string) => logged.push(message);
  let loads = 0;
  const sources = KINDS.map((kind) => {
    const sql = openSql(urls[kind], 2);
    const load = async (ids: readonly string[]) => {
      loads += ids.length;
      const rows = await sql(`SELECT id, price FROM products WHERE id IN (${ids.map(Number).join()})`);
      return ids.map((id) => rows.find((row) => String(row.id) === id) ?? null);
    };
    const loader = new DataLoader(load, { cache: false });
    return {
      resolver: [kind, (_: unknown, { id }: { id: string }) => loader.load(id)],
      bloom: [TYPES[kind], { ids: async () => (await sql('SELECT id FROM products')).map(({ id }) => id) }],
    };
  });

  const breakwater = await library.createBreakwater({
    viewer: () => null,
    redis,
    logger: { info: log, warn: log },
    changes: [
      { postgres: urls.postgres, tables: { products: ['Book:{row.id}'] } },
      { mysql: urls.mysql, tables: { products: ['Film:{row.id}'] } },
      { queue: true },
    ],
    bloom: Object.fromEntries(sources.map(({ bloom }) => bloom)),
  });
  const schema = breakwater.apply(
    makeExecutableSchema({
      typeDefs: [library.directiveTypeDefs, SDL],
      resolvers: { Query: Object.fromEntries(sources.map(({ resolver }) => resolver)) },
    }),
  );

  return {
    async prices(kind: Kind, ids: number[]): Promise<(number | null)[]> {
      const source = `{ ${ids.map((id) => `p${id}: ${kind}(id: ${id}) { price }`).join(' ')} }`;
      const { data, errors } = await graphql({ schema, source, contextValue: {} });
      if (errors) throw errors[0]!;
      return Object.values(data!).map((product: any) => product?.price ?? null);
    },
    loads: () => loads,
    /** What it has logged since the last call. */
    logged: () => logged.splice(0),
    close: () => breakwater.close(),
  };
}
