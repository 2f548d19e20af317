import { createServer } from 'node:http';
import { useGraphQlJit } from '@envelop/graphql-jit';
import { createSchema, createYoga } from 'graphql-yoga';
import { HOST, settings } from '../comparison/servers/settings.mjs';
import { contextOf, resolvers, typeDefs } from '../comparison/servers/shop.mjs';
import { responseCache } from './envelopCache.mjs';

const yoga = createYoga({
  schema: createSchema({ typeDefs: typeDefs(), resolvers }),
  context: ({ request }) => contextOf(request.headers.get('authorization')),
  plugins: [useGraphQlJit(), responseCache()],
  cors: false,
  graphiql: false,
  landingPage: false,
  logging: 'error',
});
createServer(yoga).listen(settings.port, HOST);
