import { OperationTypeNode } from 'graphql';
import type { GraphQLSchema } from 'graphql';
import type { Runtime } from '../directives/resolvers/runtime';
import { resultOf } from './apolloTypes';
import type { ApolloRequest, BreakwaterApolloPlugin, ExecutionListener } from './apolloTypes';
import { bodyWatcher } from './bodyWatcher';
import { Coverage } from './coverage';
import { explaining } from './explaining';
import type { Explainer } from './explaining';
import { FieldHooks } from './fieldHooks';
import { Replay } from './replay';
import type { Served } from './replay';

function pendingNotice(
  { runtime: { requests }, coverage, hooks }: Served,
  request: ApolloRequest,
): ExecutionListener {
  return {
    willResolveField: coverage.hasCachedRoot ? hooks.listener : undefined,
    async executionDidEnd() {
      const result = resultOf(request);
      if (!result || !requests.isPending(request.contextValue)) return;
      result.extensions = { ...result.extensions, breakwater: { code: 'INVALIDATION_PENDING' } };
    },
  };
}

export function createApolloPlugin(runtime: Runtime, explainer?: Explainer): BreakwaterApolloPlugin {
  const { engine, requests } = runtime;
  const schemas = new WeakMap<GraphQLSchema, Served>();

  const servedOf = (schema: GraphQLSchema): Served => {
    const served = schemas.get(schema) ?? {
      runtime,
      parts: engine.createResponses(),
      coverage: new Coverage(schema, runtime),
      hooks: new FieldHooks(),
      watchBody: bodyWatcher(),
    };
    schemas.set(schema, served);
    return served;
  };

  const listener = Promise.resolve({
    async executionDidStart(request: ApolloRequest): Promise<ExecutionListener | undefined> {
      const served = servedOf(request.schema);
      if (request.operation?.operation !== OperationTypeNode.QUERY) return pendingNotice(served, request);
      if (!served.coverage.hasCachedRoot || !request.document) return undefined;
      const replay = new Replay(
        served,
        request,
        served.coverage.queryOf(request.document, request.operation),
      );
      requests.setShortcut(request.contextValue, replay);
      return replay;
    },
  });

  return {
    requestDidStart(request) {
      const { contextValue } = request;
      // Other plugins and wrappers may read through the context's loaders before any field of ours runs.
      if (!requests.stampOf(contextValue)) requests.stamped(contextValue);
      const willSendResponse = explainer && explaining(explainer, requests, request);
      return willSendResponse ? listener.then((hooks) => ({ ...hooks, willSendResponse })) : listener;
    },
  };
}
