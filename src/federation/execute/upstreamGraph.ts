import {
  execute,
  getOperationAST,
  getVariableValues,
  GraphQLError,
  isNonNullType,
  Kind,
  locatedError,
} from 'graphql';
import type {
  DocumentNode,
  ExecutionResult,
  FieldNode,
  GraphQLSchema,
  OperationDefinitionNode,
} from 'graphql';
import { LRUCache } from 'lru-cache';
import { failedAnswer } from '../fetch/answer';
import type { Answer, PartError } from '../fetch/answer';
import { Execution } from '../fetch/execution';
import { fetchItems } from '../fetch/fetchItems';
import { Part } from '../fetch/part';
import type { Subgraph } from '../fetch/subgraph';
import { subscribeItem } from '../fetch/subscribeItem';
import type { Graph, Operation } from '../graph';
import { Collector } from '../selection/collector';
import { placesOf, reshape } from '../selection/reshape';
import { everyField } from '../selection/selection';
import type { Picked } from '../selection/selection';
import { clientError } from './clientError';

/** An operation with its variables filled in. */
interface Prepared {
  readonly operation: OperationDefinitionNode;
  /** The response keys, in order. */
  readonly keys: readonly string[];
  readonly parts: readonly Part[];
  /** `__typename` and introspection, which the gateway answers itself. */
  readonly local: DocumentNode | undefined;
}

/** Of all the prepared operations together. */
const MAX_PREPARED_FIELDS = 100_000;
const MAX_PREPARED_VARIABLES_LENGTH = 1000;

/** A response in the making. */
class Assembly {
  private readonly data = Object.create(null) as Record<string, unknown>;
  private readonly errors: GraphQLError[] = [];
  private readonly general = new Set<PartError>();
  /** A non-null root field has failed. */
  isNull = false;

  constructor(keys: readonly string[], local?: ExecutionResult) {
    for (const key of keys) this.data[key] = local?.data?.[key] ?? null;
    this.errors.push(...(local?.errors ?? []));
  }

  add(top: Picked, { value, errors }: Answer): this {
    const key = top.key as string;
    try {
      this.data[key] = reshape(top, value);
    } catch (error) {
      return this.add(top, failedAnswer(error));
    }
    for (const error of errors) {
      if (!error.path) this.general.add(error);
      else
        for (const { path, nodes } of placesOf(top, value, error.path, [key]))
          this.errors.push(clientError(error, path, nodes));
    }
    this.isNull ||= value === null && isNonNullType(top.field.type);
    return this;
  }

  result(): ExecutionResult {
    const data = this.isNull ? null : this.data;
    const errors = [...this.errors, ...Array.from(this.general, (error) => clientError(error))];
    return errors.length > 0 ? { errors, data } : { data };
  }
}

/** One ordinary GraphQL API. With nothing to join, its answers are reshaped and not executed again. */
export class UpstreamGraph implements Graph {
  private readonly ids = new WeakMap<OperationDefinitionNode, number>();
  private nextId = 0;
  private readonly prepared = new LRUCache<string, Prepared>({
    maxSize: MAX_PREPARED_FIELDS,
    sizeCalculation: ({ parts }) => parts.reduce((size, { top }) => size + everyField(top).length, 10),
  });

  constructor(
    readonly schema: GraphQLSchema,
    private readonly upstream: Subgraph,
  ) {}

  async execute(request: Operation): Promise<ExecutionResult> {
    const prepared = this.prepare(request);
    const execution = new Execution(request.caller, true);
    if ('errors' in prepared) {
      execution.spoil();
      return prepared;
    }
    const { operation, keys, parts, local } = prepared;
    const variableValues = request.variables;
    const assembly = new Assembly(
      keys,
      local && (await execute({ schema: this.schema, document: local, variableValues })),
    );
    // Mutations run one by one, and each has invalidated before the next begins.
    for (const batch of (operation.operation as string) === 'query' ? [parts] : parts.map((part) => [part])) {
      const answers = await fetchItems(
        this.upstream,
        execution,
        batch.map((part) => ({ part, path: [part.top.key as string] })),
      );
      for (const [i, { top }] of batch.entries()) assembly.add(top, answers[i] as Answer);
      if (assembly.isNull) break;
    }
    const result = assembly.result();
    if (result.errors) execution.spoil();
    return result;
  }

  async subscribe(request: Operation): Promise<AsyncIterable<ExecutionResult> | ExecutionResult> {
    const prepared = this.prepare(request);
    const [part] = 'errors' in prepared ? [] : prepared.parts;
    if (part?.kind !== 'subscription') return this.execute(request);
    const execution = new Execution(request.caller, false);
    execution.spoil();
    return subscribeItem(this.upstream, execution, { part }, (answer) =>
      new Assembly([]).add(part.top, answer).result(),
    );
  }

  private prepare({
    document,
    operationName,
    variables = {},
  }: Operation): Prepared | { errors: readonly GraphQLError[] } {
    const operation = getOperationAST(document, operationName);
    if (!operation)
      return { errors: [new GraphQLError('The document does not have the operation that was asked for.')] };
    if (!this.ids.has(operation)) this.ids.set(operation, this.nextId++);
    const json = (operation.operation as string) === 'query' ? JSON.stringify(variables) : undefined;
    const key =
      json && json.length <= MAX_PREPARED_VARIABLES_LENGTH ? `${this.ids.get(operation)} ${json}` : undefined;
    const known = key && this.prepared.get(key);
    if (known) return known;

    const { schema } = this.upstream.plan.graph;
    const { coerced, errors } = getVariableValues(schema, operation.variableDefinitions ?? [], variables, {
      maxErrors: 50,
    });
    if (errors) return { errors };
    try {
      const prepared = this.read(document, operation, new Collector(this.upstream.plan, document, coerced));
      if (key) this.prepared.set(key, prepared);
      return prepared;
    } catch (error) {
      return { errors: [locatedError(error, undefined)] };
    }
  }

  private read(document: DocumentNode, operation: OperationDefinitionNode, collector: Collector): Prepared {
    const root = this.upstream.plan.graph.schema.getRootType(operation.operation);
    if (!root) throw new GraphQLError(`The schema has no ${operation.operation} type.`, { nodes: operation });
    const fields = collector.nodesOf(root, operation.selectionSet);
    const directives = collector.usesOf(operation.directives);
    const parts: Part[] = [];
    const selections: FieldNode[] = [];
    for (const [key, nodes] of fields) {
      const top = nodes[0]?.name.value.startsWith('__') ? undefined : collector.top(root, key, nodes);
      if (top) parts.push(new Part(this.upstream, operation.operation, top, directives));
      else selections.push(...nodes);
    }
    const definitions = [
      { ...operation, selectionSet: { ...operation.selectionSet, selections } },
      ...document.definitions.filter(({ kind }) => kind === Kind.FRAGMENT_DEFINITION),
    ];
    return {
      operation,
      keys: [...fields.keys()],
      parts,
      local: selections.length > 0 ? { ...document, definitions } : undefined,
    };
  }
}
