import type { ExecutionResult } from 'graphql';
import type { Graph, Operation } from '../federation/graph';

/** Runs a query or a mutation, and tells the client if an invalidation is only queued. */
export async function runOperation(graph: Graph, operation: Operation): Promise<ExecutionResult> {
  const result = await graph.execute(operation);
  if (!operation.caller.isPending) return result;
  return { ...result, extensions: { ...result.extensions, breakwater: { code: 'INVALIDATION_PENDING' } } };
}
