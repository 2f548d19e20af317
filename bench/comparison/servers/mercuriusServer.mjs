import Module, { createRequire } from 'node:module';
import { URL } from 'node:url';
import { HOST, settings } from './settings.mjs';

const peers = createRequire(new URL('../../peers/package.json', import.meta.url));

// Mercurius is installed with the peers, and a schema must be of the graphql that runs it.
const graphql = peers.resolve('graphql/package.json').replace(/\/package\.json$/, '');
const resolveFilename = Module._resolveFilename;
Module._resolveFilename = (name, ...rest) =>
  resolveFilename(name.replace(/^graphql(?=\/|$)/, graphql), ...rest);

/** Starts Mercurius alike for all who use it. */
export async function serveMercurius({ context, prepare, ...options }) {
  const app = peers('fastify')();
  await app.register(peers('mercurius'), {
    ...options,
    jit: 1,
    context: (request) => context(request.headers.authorization),
  });
  await prepare?.(app);
  await app.listen({ host: HOST, port: settings.port });
}
