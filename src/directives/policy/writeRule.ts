import { listTag } from '../../invalidation/tags';
import type { Field, TypeGraph } from '../schema/typeGraph';
import type { ArgumentTags } from '../tags/argumentTags';
import type { DirectiveReader } from './directiveReader';
import type { Site, Template } from './template';

/** What a mutation invalidates, as far as the schema tells. */
export interface WriteRule {
  /** Fired whatever happens: returned types with no identity, and `*` for `uninferred: 'flush'`. */
  readonly always: readonly string[];
  /** The entity types that it returns. */
  readonly returned: readonly string[];
  readonly templates: readonly Template[];
  /** Undefined: the instance's default. */
  readonly delayMs: number | undefined;
}

export function readWrite(reader: DirectiveReader | undefined, field: Field, site: Site): WriteRule {
  const { graph } = site;
  const { entities, wrappers } = graph.declared(field.type);
  reader?.require('tags');
  return {
    // A payload that no query returns says nothing of what changed, and every connection has a PageInfo.
    always: wrappers
      .filter((type) => graph.isQueryable(type) && type.name !== 'PageInfo')
      .map(({ name }) => name),
    returned: entities.map(({ name }) => name),
    templates: reader?.templates('tags', site, ['args', 'parent', 'result', 'viewer']) ?? [],
    delayMs: reader?.duration('delay'),
  };
}

/** The types whose tags a mutation can fire. `*` stands for any. */
export function firedTypes(rule: WriteRule, named: ArgumentTags): string[] {
  return [...rule.always, ...rule.returned, ...named.types, ...rule.templates.map(({ widest }) => widest)];
}

export function listTagsOf(graph: TypeGraph, field: Pick<Field, 'type'>): string[] {
  return graph.declared(field.type).entities.map(({ name }) => listTag(name));
}
