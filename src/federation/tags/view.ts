import { SELECTED_LINKS } from '../../directives/tags/resultTags';
import { selectionFor, TYPENAME } from '../selection/selection';
import type { Picked, Values } from '../selection/selection';

export interface ViewVisitor {
  /** Whether the field's value is left out of a walk from above, since it is tagged on its own. */
  isApart(picked: Picked): boolean;
  field(picked: Picked, parent: Values, value: unknown): void;
  object?(view: Values): void;
}

/** A canonical answer in the form of a resolver's value, with fields under their names, as the rules on tags read it. */
export function viewOf(owner: Picked, value: unknown, visitor: ViewVisitor, inputs?: Values): unknown {
  if (value === null || value === undefined) return null;
  if (!owner.children) return value;
  if (Array.isArray(value)) return value.map((item) => viewOf(owner, item, visitor));

  const { type, fields } = selectionFor(owner, value as Values);
  const links = new Map<string, unknown[]>();
  const view = Object.assign(Object.create(null) as Record<string, unknown>, inputs, {
    [SELECTED_LINKS]: links,
  });
  // The fields that were added for tags come last, so they are the ones that stay.
  for (const picked of fields) {
    const { name } = picked.field;
    const inner = viewOf(picked, (value as Values)[picked.alias], visitor);
    view[name] = inner;
    if (picked.children)
      links.set(name, [...(links.get(name) ?? []), ...(visitor.isApart(picked) ? [] : [inner])]);
    visitor.field(picked, view, inner);
  }
  view[TYPENAME] = type.name;
  visitor.object?.(view);
  return view;
}
