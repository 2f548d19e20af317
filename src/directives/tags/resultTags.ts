import { types } from 'node:util';
import { getNamedType, getNullableType, isListType } from 'graphql';
import type { GraphQLObjectType, GraphQLOutputType } from 'graphql';
import { entityTag } from '../../invalidation/tags';
import { chain, gather, isThenable } from '../../support/promises';
import type { MaybePromise } from '../../support/promises';
import type { Inspector } from '../schema/inspector';
import { joined } from '../schema/joined';
import type { TypeGraph } from '../schema/typeGraph';

/** What a value holds, found by walking it along its declared types. */
export interface Holdings {
  /** A tag for each key of each entity. */
  readonly entities: Set<string>;
  /** Every object type that was met, or was declared where nothing could be seen. */
  readonly types: Set<string>;
  /** Entity types that the value returns without showing which ones. */
  readonly unseen: Set<string>;
  /** Entity types whose membership inside another entity can change: embedded lists and nulls. */
  readonly embedded: Set<string>;
}

/** On an object that was fetched with a selection: the values of each link that was selected, by field. */
export const SELECTED_LINKS = Symbol('selected links');
export type SelectedLinks = ReadonlyMap<string, readonly unknown[]>;

/** A tag per key. `undefined` stands for a key whose value cannot be seen. */
export function identityTags(
  graph: TypeGraph,
  inspector: Inspector,
  type: GraphQLObjectType,
  value: unknown,
): MaybePromise<(string | undefined)[]> {
  const perKey = graph.keysOf(type).map(({ paths, optional }) =>
    chain(gather(paths.map((path) => inspector.textsAt(type, value, path))), (texts) => {
      const parts = joined(texts);
      if (parts.every((part) => typeof part === 'string')) return [entityTag(type.name, parts.join(':'))];
      return optional ? [] : [undefined];
    }),
  );
  return chain(gather(perKey), joined);
}

/** Whether there is a row somewhere in the value. Its depth is small, so cycles need no care. */
function holdsRow(value: unknown, keyNames: readonly string[], depth = 3): boolean {
  if (typeof value !== 'object' || value === null || depth === 0 || ArrayBuffer.isView(value)) return false;
  if (keyNames.some((name) => name in value)) return true;
  const parts: unknown[] =
    types.isMap(value) || types.isSet(value) ? [...value.values()] : Object.values(value);
  return parts.some((part) => holdsRow(part, keyNames, depth - 1));
}

class Walk implements Holdings {
  readonly entities = new Set<string>();
  readonly types = new Set<string>();
  readonly unseen = new Set<string>();
  readonly embedded = new Set<string>();
  readonly pending: Promise<unknown>[] = [];
  private readonly visited = new Map<object, GraphQLObjectType[]>();

  constructor(
    private readonly graph: TypeGraph,
    private readonly inspector: Inspector,
  ) {}

  value(value: unknown, type: GraphQLOutputType, inEntity: boolean): void {
    const nullable = getNullableType(type);
    const hidden = (): void => {
      this.hidden(type, inEntity);
    };
    if (value === null || value === undefined) {
      if (inEntity) hidden();
    } else if (types.isPromise(value)) {
      this.pending.push(value.then((settled) => this.value(settled, type, inEntity), hidden));
    } else if (typeof value !== 'object' || isThenable(value) || value instanceof Error) {
      // Another kind of thenable may be a query that runs each time it is awaited.
      hidden();
    } else if (isListType(nullable)) {
      const isList = Array.isArray(value) || types.isSet(value);
      if (inEntity || !isList) hidden();
      if (isList) for (const item of value) this.value(item, nullable.ofType, inEntity);
    } else {
      this.when(this.inspector.typeOf(getNamedType(type), value), (found) => {
        if (found) this.object(value, found, inEntity);
        else hidden();
      });
    }
  }

  private object(value: object, type: GraphQLObjectType, inEntity: boolean): void {
    const visitedAs = this.visited.get(value) ?? [];
    if (visitedAs.includes(type) || this.graph.isRoot(type)) return;
    this.visited.set(value, [...visitedAs, type]);
    this.types.add(type.name);

    this.when(identityTags(this.graph, this.inspector, type, value), (tags) => {
      for (const tag of tags) {
        if (tag === undefined) (inEntity ? this.embedded : this.unseen).add(type.name);
        else this.entities.add(tag);
      }
    });
    this.links(value as Record<string, unknown>, type, inEntity || this.graph.isEntity(type));
  }

  private links(value: Record<string, unknown>, type: GraphQLObjectType, inEntity: boolean): void {
    const links = this.graph.linksOf(type);
    if (links.length === 0) return;
    const selected = (value as { [SELECTED_LINKS]?: SelectedLinks })[SELECTED_LINKS];
    if (selected) {
      for (const field of links) {
        const parts = selected.get(field.name);
        for (const part of parts ?? []) this.value(part, field.type, inEntity);
        if (!parts && !inEntity) this.hidden(field.type, false);
      }
      return;
    }
    // A resolver may take its entities from a preloaded row that the value keeps under another name.
    const fields = type.getFields();
    const keyNames = this.graph.linkedKeyNames(type);
    const hasStrayRows = Object.keys(value).some(
      (name) => !(name in fields) && holdsRow(value[name], keyNames),
    );
    for (const field of links) {
      const part = value[field.name];
      if (!field.resolve || typeof part === 'object') this.value(part, field.type, inEntity);
      if (field.resolve && (inEntity ? hasStrayRows : typeof part !== 'object'))
        this.hidden(field.type, inEntity);
    }
  }

  private hidden(type: GraphQLOutputType, inEntity: boolean): void {
    const { entities, wrappers } = this.graph.declared(type);
    for (const { name } of entities) (inEntity ? this.embedded : this.unseen).add(name);
    for (const { name } of wrappers) this.types.add(name);
  }

  private when<T>(value: MaybePromise<T>, next: (value: T) => void): void {
    const done = chain(value, next);
    if (done) this.pending.push(done);
  }
}

export async function holdingsOf(
  graph: TypeGraph,
  inspector: Inspector,
  type: GraphQLOutputType,
  value: unknown,
): Promise<Holdings> {
  const walk = new Walk(graph, inspector);
  if (graph.objectTypesOf(type).length > 0) walk.value(value, type, false);
  while (walk.pending.length > 0) await Promise.all(walk.pending.splice(0));
  return walk;
}
