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
import { Lookups } from './lookups';
import type { PlantedErrors } from './plantedErrors';

export interface Context {
  readonly execution: Execution;
  readonly errors: PlantedErrors;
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
    ) as Values[];
    const lookups = new Lookups(subgraph, nodes, (selected, field) => this.partOf(key, selected, field));
    const places = representations.map((given) => lookups.add(given));

    return chain(fetchItems(subgraph, execution, lookups.items), (answers) =>
      representations.map((given, i) => {
        const values = (places[i] ?? []).map((place) => {
          const { part, representation = {} } = lookups.items[place] as Item;
          const value = errors.entity(part.top, answers[place] as Answer, representation) as Values | null;
          // The subgraph's name for the type must not replace the true one.
          if (!value || representation[TYPENAME] === given[TYPENAME]) return value;
          return { ...value, [TYPENAME]: given[TYPENAME] };
        });
        return values.reduce((merged, value) => (merged ? { ...merged, ...value } : value), null);
      }),
    );
  }
}

export function subgraphExecutor(subgraph: Subgraph): (request: ExecutionRequest) => unknown {
  return (request) => new Delegation(subgraph, request).run();
}
