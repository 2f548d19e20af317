import type { GraphQLResolveInfo, GraphQLSchema } from 'graphql';
import type { BreakwaterApolloPlugin } from './apollo/apolloTypes';
import type { Lock } from './lock/hold';
import type { WarmOperation, WarmResult } from './warm';

/** In seconds. */
export interface LockOptions {
  /** How long to wait for the lock before `LOCK_TIMEOUT`. Default: 5. */
  wait?: number | undefined;
  /** How long the lock outlives a holder that dies. Default: 30. */
  lease?: number | undefined;
}

export interface Breakwater<Context> {
  /**
   * Returns a copy of the schema whose resolvers do what its directives say, or throws with every mistake in them.
   * Put authorization wrappers on the copy, so that they run on hits.
   */
  apply(schema: GraphQLSchema): GraphQLSchema;

  apolloPlugin(): BreakwaterApolloPlugin;

  /** For a context function that reads data itself: what it read counts as old as its start. */
  wrapContext<Args extends unknown[], Made extends Context | Promise<Context>>(
    makeContext: (...args: Args) => Made,
  ): (...args: Args) => Made;

  /**
   * Resolves once no instance serves an entry with one of the tags, and deletes again after `delay` seconds.
   * Rejects with `INVALIDATION_PENDING` if the tags are applied here and queued, but not yet in Redis.
   */
  invalidate(tags: readonly string[], options?: { delay?: number | undefined }): Promise<void>;

  /** Runs queries, a few at a time, to fill the cache before traffic comes. Pass the schema that you serve. */
  warm(schema: GraphQLSchema, operations: Iterable<WarmOperation<Context>>): Promise<WarmResult>;

  withLock<T>(key: string, work: (lock: Lock) => T | PromiseLike<T>, options?: LockOptions): Promise<T>;

  /** The lock that a `@locked` resolver runs under. */
  currentLock(info: GraphQLResolveInfo): Lock;

  /** Safe to call twice. */
  close(): Promise<void>;
}
