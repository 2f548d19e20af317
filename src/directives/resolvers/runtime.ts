import type { GraphQLResolveInfo } from 'graphql';
import type { Engine } from '../../engine/engine';
import type { Requests } from './requests';

export type Resolver = (
  parent: unknown,
  args: unknown,
  context: unknown,
  info: GraphQLResolveInfo,
) => unknown;

/** What the resolver wrappers of one instance share. */
export interface Runtime {
  readonly engine: Engine;
  readonly requests: Requests;
  readonly viewer: (context: unknown) => unknown;
  readonly vary: ((context: unknown) => unknown) | undefined;
  /** Where a `@locked` resolver's `info` holds its lock. */
  readonly lockKey: symbol;
}
