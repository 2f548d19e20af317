import { getNullableType, isListType } from 'graphql';
import type { GraphQLObjectType, GraphQLOutputType } from 'graphql';
import { ANY_TYPE, carriedTags, EVERYTHING, listTag, typeOfTag } from '../../invalidation/tags';
import { isThenable } from '../../support/promises';
import type { Call, Template } from '../policy/template';
import { listTagsOf } from '../policy/writeRule';
import type { TypeGraph } from '../schema/typeGraph';
import { holdingsOf, identityTags } from './resultTags';

export interface TaggedField {
  readonly graph: TypeGraph;
  readonly parent: GraphQLObjectType;
  readonly type: GraphQLOutputType;
  readonly templates: readonly Template[] | undefined;
  /** The entities that a call asks for by name. */
  named(call: Call): string[];
}

/** The tags that one field's entries carry. */
export class EntryTags {
  private readonly declared: string[];
  private readonly lists: string[];
  private readonly isList: boolean;

  constructor(private readonly field: TaggedField) {
    const { graph, parent, type } = field;
    const { entities, wrappers } = graph.declared(type);
    this.declared = [...entities, ...wrappers, ...(graph.isRoot(parent) ? [] : [parent])].map(
      ({ name }) => name,
    );
    this.lists = listTagsOf(graph, field);
    this.isList = isListType(getNullableType(type));
  }

  /** Those that can be told before the result is there, without waiting. */
  expected(call: Call): string[] {
    const { graph, parent, templates } = this.field;
    const named = this.named(call);
    const own = identityTags(graph, call.inspector, parent, call.parent);
    const filled = (templates ?? [])
      .filter(({ sources }) => !sources.has('result'))
      .map((tag) => tag.fill(call));
    const isLookup = !this.isList && named.some((tag) => this.lists.includes(listTag(typeOfTag(tag))));
    return carriedTags([
      ...this.declared,
      ...named,
      ...(isThenable(own) ? [] : own.filter((tag) => tag !== undefined)),
      ...filled.flatMap((tags) => (isThenable(tags) ? [] : tags.texts)),
      ...(templates || isLookup ? [] : this.lists),
    ]);
  }

  async of(call: Call, result: unknown): Promise<string[]> {
    const { graph, parent, type, templates } = this.field;
    const { inspector } = call;
    const named = this.named(call);
    const { entities, types, unseen, embedded } = await holdingsOf(graph, inspector, type, result);
    const own = await identityTags(graph, inspector, parent, call.parent);
    const tags = [
      ...this.declared,
      ...named,
      ...own.map((tag) => tag ?? listTag(parent.name)),
      ...entities,
      ...types,
      ...[...unseen, ...embedded].map(listTag),
    ];

    let keepsLists = templates === undefined && !(await this.isNamedEntity(call, result, named));
    for (const template of templates ?? []) {
      const { texts, hasNull, hasUnknown } = await template.fill(call, result);
      for (const text of texts) tags.push(text);
      if (!hasNull && !hasUnknown && texts.length > 0) continue;
      // A tag that could not be filled in replaces nothing, and any tag of its kind may be the one.
      keepsLists = true;
      if (template.widest !== EVERYTHING) tags.push(listTag(template.widest));
    }
    return keepsLists ? [...tags, ...this.lists] : tags;
  }

  private named(call: Call): string[] {
    return this.field.named(call).filter((tag) => typeOfTag(tag) !== ANY_TYPE);
  }

  /** Whether the result is the one entity that was asked for, which no other entity's change can replace. */
  private async isNamedEntity(
    { inspector }: Call,
    result: unknown,
    named: readonly string[],
  ): Promise<boolean> {
    if (this.isList || named.length === 0 || result === null || result === undefined) return false;
    const type = await inspector.typeOf(getNullableType(this.field.type) as GraphQLObjectType, result);
    const tags = type ? await identityTags(this.field.graph, inspector, type, result) : [];
    return tags.some((tag) => tag !== undefined && named.includes(tag));
  }
}
