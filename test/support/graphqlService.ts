import { once } from 'node:events';
import { createServer, type IncomingHttpHeaders, type ServerResponse } from 'node:http';
import type { AddressInfo, Socket } from 'node:net';
import { json } from 'node:stream/consumers';
import { graphql, type GraphQLSchema } from 'graphql';
import { useServer } from 'graphql-ws/use/ws';
import { WebSocketServer } from 'ws';
import { LOOPBACK } from './ports';

export interface Call {
  query: string;
  variables?: Record<string, any>;
  headers: IncomingHttpHeaders;
  socket: Socket;
}

/** Runs before a call is executed. If it ends or destroys the response, the call is not. */
export type Intercept = (call: Call, response: ServerResponse) => unknown;

/** Serves a schema over HTTP and graphql-ws, and notes its calls. Resolvers get `{ headers, response }`. */
export async function startService(schema: GraphQLSchema, port = 0) {
  const server = createServer((request, response) => {
    const { headers, socket } = request;
    const answer = async () => {
      const call = { ...((await json(request)) as Call), headers, socket };
      if (!/_service|__schema/.test(call.query)) {
        service.calls.push(call);
        await service.intercept?.(call, response);
      }
      if (response.writableEnded || response.destroyed) return;
      const result = await graphql({
        schema: service.schema,
        source: call.query,
        variableValues: call.variables,
        contextValue: { headers, response },
      });
      response.setHeader('content-type', 'application/json').end(JSON.stringify(result));
    };
    answer().catch(() => response.destroy());
  });
  const sockets = new WebSocketServer({ server });
  useServer({ schema: () => service.schema, context: ({ extra }) => extra.request }, sockets);
  await once(server.listen(port, LOOPBACK), 'listening');

  const service = {
    url: `http://${LOOPBACK}:${(server.address() as AddressInfo).port}/graphql`,
    schema,
    sockets,
    /** All but the requests for its schema. */
    calls: [] as Call[],
    intercept: undefined as Intercept | undefined,
    async stop() {
      for (const client of sockets.clients) client.terminate();
      server.closeAllConnections();
      await new Promise((resolve) => server.close(resolve));
    },
  };
  return service;
}

export type Service = Awaited<ReturnType<typeof startService>>;
