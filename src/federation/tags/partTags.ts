import type { GraphQLObjectType } from 'graphql';
import type { Item } from '../fetch/part';
import { saysCached } from '../fetch/partPolicy';
import type { Subgraph } from '../fetch/subgraph';
import { selectionFor, TYPENAME } from '../selection/selection';
import type { Picked, Values } from '../selection/selection';
import { viewOf } from './view';

function lookupTypes({ part }: Item, value?: unknown): GraphQLObjectType[] {
  if (value) return [selectionFor(part.top, value as Values).type];
  return [...(part.top.children?.values() ?? [])].map(({ type }) => type);
}

/** The tags that an entry is known to carry before it is loaded. */
export function expectedTags({ name, rules, identities }: Subgraph, item: Item): string[] {
  const { top, isLookup } = item.part;
  const call = rules.call(item.args, item.representation ?? {});
  const tags = isLookup ? lookupTypes(item).map((type) => rules.ofType(type)) : [rules.ofField(top)];
  return identities.carried(
    name,
    tags.flatMap((one) => one.expected(call)),
  );
}

/** The tags of an entry: those that the library would give each field in it that has a resolver. */
export async function partTags(subgraph: Subgraph, item: Item, value: unknown): Promise<string[]> {
  const { name, plan, rules, identities } = subgraph;
  const { graph } = plan;
  const { part, representation } = item;
  const found: Promise<string[]>[] = [];
  const later: (() => Promise<string[]>)[] = [];

  // Which fields have resolvers is not to be seen. Any link may be a search, as `latestReview` is, unless it is in a key.
  const isApart = (picked: Picked): boolean => {
    const { field, parent, children } = picked;
    if (saysCached(picked) || field.args.length > 0 || graph.isRoot(parent)) return field.name !== TYPENAME;
    if (!children || !graph.isEntity(parent)) return false;
    return !graph.keysOf(parent).every(({ paths }) => paths.some(([first]) => first === field.name));
  };
  const view = viewOf(
    part.top,
    value,
    {
      isApart,
      field: (picked, parent, inner) => {
        // The parent is not yet whole.
        if (isApart(picked))
          later.push(() => rules.ofField(picked).of(rules.call(picked.args, parent), inner));
      },
      object: (object) => {
        const typeName = object[TYPENAME] as string;
        if (!plan.types.get(typeName)?.tags) return;
        found.push(
          rules
            .ofType(graph.schema.getType(typeName) as GraphQLObjectType)
            .of(rules.call({}, object), object),
        );
      },
    },
    representation,
  );
  const call = rules.call(item.args, representation ?? {});
  const outer = part.isLookup
    ? lookupTypes(item, value).map((type) => rules.ofType(type))
    : [rules.ofField(part.top)];
  const tags = await Promise.all([
    ...found,
    ...outer.map((one) => one.of(call, view)),
    ...later.map((run) => run()),
  ]);
  return identities.carried(name, new Set(tags.flat()));
}
