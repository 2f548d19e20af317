import { invalidators } from '../directives/policy/invalidators';
import type { FieldReport, GraphSource } from './graph';
import { readSource } from './sources/readSource';

export function describeGraph(source: GraphSource): FieldReport[] {
  return readSource(source).subgraphs.flatMap(({ name, plan }) =>
    [...invalidators(plan)].map(([coordinate, writers]) => ({
      subgraph: name,
      coordinate,
      policy: `@cached(ttl: ${(plan.fields.get(coordinate)?.cached?.policy.ttlMs ?? 0) / 1000})`,
      invalidatedBy: writers.map((writer) => `${name} ${writer}`),
    })),
  );
}
