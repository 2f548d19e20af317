import { randomUUID } from 'node:crypto';
import { monitorEventLoopDelay } from 'node:perf_hooks';
import { setTimeout as sleep } from 'node:timers/promises';
import { makeExecutableSchema } from '@graphql-tools/schema';
import { execute, parse } from 'graphql';
import type { WorkerSetup } from '../../test/support/fleet';

const typeDefs = /* GraphQL */ `
  type Product {
    id: ID!
  }
  type Query {
    product(id: ID!): Product @bloom(type: "Product", key: "{args.id}")
  }
`;
const document = parse('query ($id: ID!) { product(id: $id) { id } }');

export default async function start({ library }: WorkerSetup<object, object>) {
  return {
    async load(count: number, probes: number) {
      const prefix = randomUUID().slice(0, 28);
      const idOf = (n: number) => `${prefix}${n.toString(16).padStart(8, '0')}`;
      // Synchronous, the worst case: nothing but the filter gives the event loop a turn.
      function* ids() {
        for (let n = 0; n < count; n++) yield idOf(n);
      }
      const breakwater = await library.createBreakwater({ viewer: () => null, bloom: { Product: { ids } } });
      const resolvers = { Query: { product: (_: unknown, args: object) => args } };
      const schema = breakwater.apply(
        makeExecutableSchema({ typeDefs: [library.directiveTypeDefs, typeDefs], resolvers }),
      );
      const passes = async (n: number) =>
        (await execute({ schema, document, variableValues: { id: idOf(n) } })).data?.product !== null;

      const delay = monitorEventLoopDelay({ resolution: 1 });
      delay.enable();
      const beganMs = performance.now();
      for (let n = 2 * count; await passes(n); n++) {
        if (performance.now() - beganMs > 60_000) throw new Error('The filter did not load in a minute.');
        await sleep(10);
      }
      const loadMs = performance.now() - beganMs;
      delay.disable();

      let admitted = 0;
      for (let n = 0; n < probes; n++) {
        if (!(await passes(Math.floor((n * count) / probes)))) throw new Error('A real id was refused.');
        if (await passes(count + n)) admitted++;
      }
      await breakwater.close();
      return { loadMs, longestBlockMs: delay.max / 1e6, admitted };
    },
  };
}
