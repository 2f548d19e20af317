import type { GraphQLSchema, OperationDefinitionNode } from 'graphql';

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
  readonly queryHash?: string;
  readonly operation?: OperationDefinitionNode;
  readonly overallCachePolicy: CacheHint & { restrict(hint: CacheHint): void };
  readonly response: {
    body?: { kind: 'single'; singleResult: Result } | { kind: 'incremental'; initialResult: Result };
  };
}

export interface ExecutionListener {
  willResolveField?: (() => void) | undefined;
  executionDidEnd(): Promise<void>;
}

export interface BreakwaterApolloPlugin {
  requestDidStart(
    request: ApolloRequest,
  ): Promise<{ executionDidStart(request: ApolloRequest): Promise<ExecutionListener | undefined> }>;
}

export function resultOf({ response: { body } }: ApolloRequest): Result | undefined {
  return body?.kind === 'single' ? body.singleResult : body?.initialResult;
}
