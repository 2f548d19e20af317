import { HOST, settings } from './settings.mjs';

/**
 * Starts Apollo Server alike for all who use it. `require` says whose copy, and so whose graphql. Without
 * `cacheControl`, that plugin is off: it costs time on every field, and would send `no-store`.
 */
export async function serveApollo(
  require,
  { cacheControl, context, prepare, port = settings.port, ...options },
) {
  const { ApolloServer } = require('@apollo/server');
  const { startStandaloneServer } = require('@apollo/server/standalone');
  const { ApolloServerPluginCacheControl } = require('@apollo/server/plugin/cacheControl');
  const off = require('@apollo/server/plugin/disabled');
  const plugins = [
    off.ApolloServerPluginUsageReportingDisabled(),
    off.ApolloServerPluginSchemaReportingDisabled(),
    off.ApolloServerPluginInlineTraceDisabled(),
    cacheControl
      ? ApolloServerPluginCacheControl(cacheControl)
      : off.ApolloServerPluginCacheControlDisabled(),
    ...(options.plugins ?? []),
  ];
  const server = new ApolloServer({ ...options, plugins, stopOnTerminationSignals: false });
  prepare?.(server);
  await startStandaloneServer(server, {
    listen: { host: HOST, port },
    context: async ({ req }) => context(req.headers.authorization),
  });
}
