import { ANY_TYPE } from '../../invalidation/tags';
import type { FieldPlan, Plan } from './plan';
import { firedTypes } from './writeRule';

/** The types whose tags a cached field's entries carry, as far as the schema tells. */
function carriedTypes({ graph }: Plan, { parent, field, named, cached }: FieldPlan): Set<string> {
  const { entities, wrappers } = graph.declared(field.type);
  return new Set([
    ...[...entities, ...wrappers, ...(graph.isRoot(parent) ? [] : [parent])].map(({ name }) => name),
    ...[...named.types].filter((type) => type !== ANY_TYPE),
    ...(cached?.tags ?? []).map(({ widest }) => widest),
  ]);
}

/** For each stored field, the mutations that can invalidate it. */
export function invalidators(plan: Plan): Map<string, string[]> {
  const fields = [...plan.fields.values()];
  const writers = fields.flatMap(({ coordinate, write, named }) =>
    write
      ? [
          {
            coordinate,
            fired: [...firedTypes(write, named), ...write.presumed],
            flushes: write.always.includes('*'),
          },
        ]
      : [],
  );
  return new Map(
    fields
      .filter(({ cached }) => cached?.policy.stored)
      .map((field) => {
        const carried = carriedTypes(plan, field);
        const matches = (type: string): boolean =>
          carried.has(type) || carried.has('*') || (type === '*' && carried.size > 0);
        const reaching = writers.filter(({ fired, flushes }) => flushes || fired.some(matches));
        return [field.coordinate, reaching.map(({ coordinate }) => coordinate)];
      }),
  );
}
