import { ApolloServer } from '@apollo/server';
import { ApolloServerPluginCacheControlDisabled } from '@apollo/server/plugin/disabled';
import { startStandaloneServer } from '@apollo/server/standalone';
import { buildSubgraphSchema } from '@apollo/subgraph';
import { parse } from 'graphql';
import { directiveTypeDefs } from '../../src/index';
import { gatewayClient, startGateway } from '../support/gateway';
import { startBreakwater } from '../support/instance';
import { compareWithNoCache } from '../support/model/compare';
import { createOrigin } from '../support/model/origin';
import type { ModelRequest } from '../support/model/requests';
import { modelSubgraphs } from '../support/model/subgraphs';
import { LOOPBACK } from '../support/ports';
import { startRedis, type TestRedis } from '../support/redis';

const LINK = 'extend schema @link(url: "https://specs.apollo.dev/federation/v2.3", import: ["@key"])';
const search = { seed: Number(process.env.MODEL_SEED ?? 5), numRuns: Number(process.env.MODEL_RUNS ?? 2) };

let redis: TestRedis;
const running: { stop(): Promise<void> }[] = [];
beforeAll(async () => void (redis = await startRedis()));
afterAll(async () => {
  for (const part of running.reverse()) await part.stop();
  await redis.stop();
});

async function startSubgraph({ sdl, resolvers }: { sdl: string; resolvers: any }, libraryOptions?: object) {
  const schema = buildSubgraphSchema({ typeDefs: parse(LINK + sdl + String(directiveTypeDefs)), resolvers });
  const library = libraryOptions && (await startBreakwater(libraryOptions)).breakwater;
  const server = new ApolloServer<any>({
    schema: library?.apply(schema) ?? schema,
    plugins: [ApolloServerPluginCacheControlDisabled(), ...(library ? [library.apolloPlugin()] : [])],
    logger: { ...console, info: () => undefined },
  });
  const { url } = await startStandaloneServer(server, {
    listen: { host: LOOPBACK, port: 0 },
    context: async ({ req }) => ({ viewer: req.headers.authorization ?? null }),
  });
  running.push(server);
  return url;
}

async function startGraph(namespace: string, usesLibrary: boolean) {
  const origin = createOrigin();
  const options = { redis: redis.url, namespace };
  const subgraphs: Record<string, string> = {};
  const owners: Record<string, string> = {};
  for (const [name, subgraph] of Object.entries(modelSubgraphs(origin))) {
    subgraphs[name] = await startSubgraph(subgraph, usesLibrary ? options : undefined);
    for (const field of Object.keys(subgraph.resolvers.Mutation)) owners[field] = subgraphs[name];
  }
  const gateways = await Promise.all([0, 1].map(() => startGateway({ ...options, subgraphs, poll: 0 })));
  running.push(...gateways);

  const counts = { requests: 0, replays: 0 };
  const ask = async (url: string, { source: query, variables, viewer }: ModelRequest) => {
    const { post } = gatewayClient(url);
    const { body, headers } = await post({ query, variables }, viewer ? { authorization: viewer } : {});
    counts.requests++;
    if (headers.get('cache-status') === 'breakwater; hit') counts.replays++;
    // Apollo Server gives this code to an error that has none, and plain graphql() does not.
    for (const error of body.errors ?? [])
      if (error.extensions?.code === 'INTERNAL_SERVER_ERROR') delete error.extensions;
    return body;
  };
  const reset = async () => {
    origin.reset();
    await gateways[0]!.engine.deletes.invalidate(['*'], 0);
  };
  return { origin, owners, urls: gateways.map(({ url }) => url), counts, ask, reset };
}

type Graph = Awaited<ReturnType<typeof startGraph>>;

/** Writes at the subgraph. No one subgraph can give a selection on an entity, so that is read from the gateway. */
async function writeDirectly({ ask, owners }: Graph, gateway: string, request: ModelRequest) {
  const { id, flag } = request.variables;
  const text = request.source
    .replace(/^[^{]*/, '')
    .replaceAll('$id', String(id))
    .replaceAll('$flag', String(flag));
  const [, field = '', args, rest] = /^\{ (\w+)(\(.*?\))(.*)$/.exec(text)!;
  const write = async (selection: string) =>
    (await ask(owners[field]!, { ...request, source: `mutation { ${field}${args} ${selection} }` })).data[
      field
    ];
  const read = (source: string) => ask(gateway, { ...request, source });

  if (field === 'createProduct') {
    const { product } = await write('{ product { id } }');
    const { data } = await read(`{ ${rest!.replace('{ product', `... { product(id: ${product.id})`)}`);
    return { data: { createProduct: data } };
  }
  const lookup = { renameProduct: 'product', renameCategory: 'category' }[field];
  if (!lookup) return ask(owners[field]!, request);
  await write('{ __typename }');
  return read(`{ ${field}: ${lookup}${args!.replace(/, name.*/, ')')} ${rest}`);
}

async function compare({ urls, origin, reset, counts }: Graph, ask: Graph['ask']) {
  const fronts = urls.map((url) => (request: ModelRequest) => ask(url, request));
  const { loads } = await compareWithNoCache({ fronts, reset }, { ...search, repeats: true });
  expect(counts.replays / counts.requests).toBeGreaterThan(0.15);
  expect(origin.loads).toBeLessThan(loads);
}

test('two gateways answer over HTTP as no cache would', async () => {
  const graph = await startGraph('plain', false);
  await compare(graph, graph.ask);
}, 120_000);

test('so they do before subgraphs that use the library, and take every other mutation themselves', async () => {
  const graph = await startGraph('library', true);
  let mutations = 0;
  await compare(graph, (url, request) =>
    request.source.startsWith('mutation') && mutations++ % 2 === 0
      ? writeDirectly(graph, url, request)
      : graph.ask(url, request),
  );
  expect(mutations).toBeGreaterThan(10);
}, 120_000);
