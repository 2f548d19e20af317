import type { ExecutionResult } from 'graphql';
import type { Graph, Operation } from '../federation/graph';
import type { Explanation } from '../observe/explain';

/** Runs a query or a mutation. It adds the explanation, and tells the client if an invalidation is only queued. */
export async function runOperation(
  graph: Graph,
  operation: Operation,
  explanation?: Explanation,
): Promise<ExecutionResult> {
  const result = await graph.execute(operation);
  const { isPending } = operation.caller;
  if (!isPending && !explanation) return result;
  const breakwater = { ...(isPending && { code: 'INVALIDATION_PENDING' }), ...explanation?.result() };
  return { ...result, extensions: { ...result.extensions, breakwater } };
}
