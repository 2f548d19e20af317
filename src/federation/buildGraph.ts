import { normalizedExecutor } from '@graphql-tools/executor';
import { getStitchedSchemaFromSupergraphSdl } from '@graphql-tools/federation';
import { wrapSchema } from '@graphql-tools/wrap';
import type { ExecutionRequest, Executor } from '@graphql-tools/utils';
import { getOperationAST, print } from 'graphql';
import type { Engine } from '../engine/engine';
import type { Caller, Graph, GraphSource, Operation, Transport } from './graph';
import { readSource } from './sources/readSource';

export function buildGraph(source: GraphSource, _engine: Engine, transport: Transport): Graph {
  const blueprint = readSource(source);
  const executorOf = (subgraph: string): Executor =>
    (async ({ document, variables, context }: ExecutionRequest) => {
      const { caller } = context as { caller: Caller };
      caller.trail?.spoil();
      caller.isPublic = false;
      const kind = getOperationAST(document)?.operation ?? 'query';
      const headers = { ...caller.passedHeaders, ...caller.keyedHeaders };
      const request = { subgraph, kind, query: print(document), variables, headers };
      if (kind === 'subscription') return transport.subscribe(request);
      const response = await transport.fetch(request);
      caller.setCookie.push(...response.setCookie);
      return response.result;
    }) as Executor;
  const nameOf = (id: string): string => blueprint.subgraphs.find((one) => one.id === id)?.name ?? id;
  const schema =
    'schema' in blueprint
      ? wrapSchema({ schema: blueprint.schema, executor: executorOf(blueprint.subgraphs[0]?.name ?? '') })
      : getStitchedSchemaFromSupergraphSdl({
          supergraphSdl: blueprint.supergraph,
          onSubschemaConfig: (config) => (config.executor = executorOf(nameOf(config.name))),
        });
  const run = async ({ document, operationName, variables, caller }: Operation): Promise<never> =>
    (await normalizedExecutor({
      schema,
      document,
      operationName,
      variableValues: variables,
      contextValue: { caller },
    })) as never;
  return { schema, execute: run, subscribe: run };
}
