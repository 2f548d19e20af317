import { readFileSync } from 'node:fs';
import { serveApollo } from '../comparison/servers/apolloServer.mjs';
import { settings } from '../comparison/servers/settings.mjs';
import { require, responseCache } from './apolloCache.mjs';

const { ApolloGateway, RemoteGraphQLDataSource } = require('@apollo/gateway');

function willSendRequest({ request, context }) {
  if (context.userId) request.http.headers.set('authorization', context.userId);
}

await serveApollo(require, {
  gateway: new ApolloGateway({
    supergraphSdl: readFileSync(settings.supergraph, 'utf8'),
    buildService: ({ url }) => new RemoteGraphQLDataSource({ url, willSendRequest }),
  }),
  cacheControl: settings.hints && {},
  plugins: settings.hints ? [responseCache()] : [],
  context: (authorization) => ({ userId: authorization ?? null }),
});
