import type { Requests } from '../directives/resolvers/requests';

interface Extensible {
  extensions?: Record<string, unknown>;
}

interface RequestContext {
  readonly contextValue: object;
  readonly response: {
    body?: { kind: 'single'; singleResult: Extensible } | { kind: 'incremental'; initialResult: Extensible };
  };
}

/**
 * The part of `ApolloServerPlugin` that is used. Apollo's own type is declared once for ESM and once for
 * CommonJS, and neither is accepted for the other.
 */
export interface BreakwaterApolloPlugin {
  requestDidStart(
    request: RequestContext,
  ): Promise<{ willSendResponse(request: RequestContext): Promise<void> }>;
}

export function createApolloPlugin(requests: Requests): BreakwaterApolloPlugin {
  const listener = Promise.resolve({
    async willSendResponse({ contextValue, response: { body } }: RequestContext): Promise<void> {
      if (!body || !requests.isPending(contextValue)) return;
      const result = body.kind === 'single' ? body.singleResult : body.initialResult;
      result.extensions = { ...result.extensions, breakwater: { code: 'INVALIDATION_PENDING' } };
    },
  });
  return {
    requestDidStart({ contextValue }) {
      // Other plugins and wrappers may read through the context's loaders before any field of ours runs.
      if (!requests.stampOf(contextValue)) requests.stamped(contextValue);
      return listener;
    },
  };
}
