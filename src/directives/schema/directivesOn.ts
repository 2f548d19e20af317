import { getDirectiveExtensions } from '@graphql-tools/utils';
import type { DirectableObject } from '@graphql-tools/utils';

export type DirectiveArguments = Readonly<Record<string, unknown>>;

/** Each use of a directive on a type or field, from SDL or, in code-first schemas, from `extensions.directives`. */
export function directivesOn(element: DirectableObject, name: string): DirectiveArguments[] {
  const uses = (getDirectiveExtensions(element)[name] ?? []) as DirectiveArguments[];
  // Identical uses come back as one, but a repeat has to be seen to be refused.
  const nodes = [element.astNode, ...(element.extensionASTNodes ?? [])];
  const written = nodes.flatMap((node) => node?.directives ?? []).filter((node) => node.name.value === name);
  return written.length > uses.length ? written.map((_, i) => uses[i] ?? uses[0] ?? {}) : uses;
}
