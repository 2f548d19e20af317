import type { DocumentNode, GraphQLSchema, OperationDefinitionNode } from 'graphql';

// The parts of Apollo's types that are used. Its own are declared once for ESM and once for CommonJS,
// and neither is accepted for the other.

export interface Result {
  data?: Record<string, unknown> | null;
  errors?: readonly unknown[];
  extensions?: Record<string, unknown>;
}

export interface CacheHint {
  maxAge?: number | undefined;
  scope?: 'PUBLIC' | 'PRIVATE' | undefined;
}

export interface ApolloRequest {
  readonly schema: GraphQLSchema;
  readonly contextValue: object;
  readonly document?: DocumentNode;
  readonly operation?: OperationDefinitionNode;
  readonly overallCachePolicy: CacheHint & { restrict(hint: CacheHint): void };
  readonly request: { readonly http?: { readonly headers: ReadonlyMap<string, string> } | undefined };
  readonly response: {
    readonly http: { readonly headers: Map<string, string> };
    body?: { kind: 'single'; singleResult: Result } | { kind: 'incremental'; initialResult: Result };
  };
}

export interface ExecutionListener {
  willResolveField?: (() => void) | undefined;
  executionDidEnd(): Promise<void>;
}

export interface BreakwaterApolloPlugin {
  requestDidStart(request: ApolloRequest): Promise<{
    executionDidStart(request: ApolloRequest): Promise<ExecutionListener | undefined>;
    willSendResponse?(request: ApolloRequest): Promise<void>;
  }>;
}

export function resultOf({ response: { body } }: ApolloRequest): Result | undefined {
  return body?.kind === 'single' ? body.singleResult : body?.initialResult;
}
