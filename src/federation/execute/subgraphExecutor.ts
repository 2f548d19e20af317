import type { ExecutionRequest } from '@graphql-tools/utils';
import { getOperationAST, getVariableValues, typeFromAST, valueFromASTUntyped } from 'graphql';
import type { ExecutionResult, FieldNode, GraphQLObjectType, OperationDefinitionNode } from 'graphql';
import type { Field } from '../../directives/schema/typeGraph';
import { chain, gather } from '../../support/promises';
import type { MaybePromise } from '../../support/promises';
import type { Answer } from '../fetch/answer';
import type { Execution } from '../fetch/execution';
import { fetchItems } from '../fetch/fetchItems';
import { ENTITIES, Part } from '../fetch/part';
import type { Item } from '../fetch/part';
import type { Subgraph } from '../fetch/subgraph';
import { subscribeItem } from '../fetch/subscribeItem';
import { Collector } from '../selection/collector';
import { TYPENAME } from '../selection/selection';
import type { Picked, Values } from '../selection/selection';
import type { PlantedErrors } from './plantedErrors';

export interface Context {
  readonly execution: Execution;
  readonly errors: PlantedErrors;
}

/** With its properties in one order. An input that failed is null, and its error is reported where it arose. */
function canonicalValue(value: unknown): unknown {
  if (typeof value !== 'object' || value === null) return value;
  if (value instanceof Error) return null;
  if (Array.isArray(value)) return value.map(canonicalValue);
  const entries = Object.entries(value).filter(([, part]) => part !== undefined);
  return Object.fromEntries(
    entries.sort(([a], [b]) => (a < b ? -1 : 1)).map(([name, part]) => [name, canonicalValue(part)]),
  );
}

/** One request of the stitched schema to one subgraph. */
class Delegation {
  private readonly context: Context;
  private readonly operation: OperationDefinitionNode;
  private readonly root: GraphQLObjectType;
  private readonly collector: Collector;

  constructor(
    private readonly subgraph: Subgraph,
    private readonly request: ExecutionRequest,
  ) {
    const { schema } = subgraph.plan.graph;
    this.context = request.context as Context;
    this.operation = getOperationAST(request.document) as OperationDefinitionNode;
    this.root = schema.getRootType(this.operation.operation) as GraphQLObjectType;
    // This leaves out the representations, whose type is the executor's own.
    const definitions = (this.operation.variableDefinitions ?? []).filter(({ type }) =>
      typeFromAST(schema, type),
    );
    const { coerced, errors } = getVariableValues(schema, definitions, request.variables ?? {});
    if (errors) throw errors[0] as Error;
    this.collector = new Collector(subgraph.plan, request.document, coerced);
  }

  run(): MaybePromise<ExecutionResult> | AsyncIterable<ExecutionResult> {
    const { subgraph, root, operation, collector } = this;
    const { execution, errors } = this.context;
    const fields = [...collector.nodesOf(root, operation.selectionSet)].filter(
      ([, [node]]) => node?.name.value !== TYPENAME,
    );
    const values: MaybePromise<unknown>[] = [];
    for (const [key, nodes] of fields) {
      if (nodes[0]?.name.value === ENTITIES) {
        values.push(this.entities(key, nodes));
        continue;
      }
      const part = this.partOf(key, nodes);
      const present = (answer: Answer): unknown => errors.root(part.top, answer);
      if (part.kind === 'subscription')
        return subscribeItem(subgraph, execution, { part }, (answer) => ({
          data: { [key]: present(answer) },
        }));
      values.push(
        chain(fetchItems(subgraph, execution, [{ part }]), ([answer]) => present(answer as Answer)),
      );
    }
    return chain(gather(values), (settled) => ({
      data: Object.fromEntries(fields.map(([key], i) => [key, settled[i]])),
    }));
  }

  private partOf(key: string, nodes: readonly FieldNode[], field?: Field): Part {
    const { subgraph, collector, operation } = this;
    const top = collector.top(this.root, key, nodes, field) as Picked;
    return new Part(subgraph, operation.operation, top, collector.usesOf(operation.directives));
  }

  private entities(key: string, nodes: readonly FieldNode[]): MaybePromise<unknown[]> {
    const { subgraph } = this;
    const { execution, errors } = this.context;
    const argument = nodes[0]?.arguments?.[0]?.value;
    const representations = (
      argument ? valueFromASTUntyped(argument, this.request.variables) : []
    ) as unknown[];

    const parts = new Map<unknown, Part>();
    const indexes = new Map<string, number>();
    const items: Item[] = [];
    const order = representations.map((given) => {
      const representation = canonicalValue(given) as Values;
      const text = JSON.stringify(representation);
      if (!indexes.has(text)) {
        const typeName = representation[TYPENAME] as string;
        const field = { name: ENTITIES, args: [], type: subgraph.plan.graph.schema.getType(typeName) };
        const part = parts.get(typeName) ?? this.partOf(key, nodes, field as unknown as Field);
        parts.set(typeName, part);
        indexes.set(text, items.push({ part, representation }) - 1);
      }
      return indexes.get(text) as number;
    });
    return chain(fetchItems(subgraph, execution, items), (answers) =>
      order.map((i) => {
        const { part, representation = {} } = items[i] as Item;
        return errors.entity(part.top, answers[i] as Answer, representation);
      }),
    );
  }
}

export function subgraphExecutor(subgraph: Subgraph): (request: ExecutionRequest) => unknown {
  return (request) => new Delegation(subgraph, request).run();
}
