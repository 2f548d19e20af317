import type { GraphQLResolveInfo } from 'graphql';
import { z } from 'zod';
import type { Runtime } from './directives/resolvers/runtime';
import { callback, fields, seconds, text, validate } from './engine/validate';
import type { Lock } from './lock/hold';
import { DEFAULT_LOCK_TIMES, MIN_LEASE_SECONDS } from './lock/locks';
import { UsageError } from './support/errors';

/** In seconds. */
export interface LockOptions {
  /** How long to wait for the lock before `LOCK_TIMEOUT`. Default: 5. */
  wait?: number | undefined;
  /** How long the lock outlives a holder that dies. Default: 30. */
  lease?: number | undefined;
}

export interface LockApi {
  withLock<T>(key: string, work: (lock: Lock) => T | PromiseLike<T>, options?: LockOptions): Promise<T>;

  /** The lock that a `@locked` resolver runs under. */
  currentLock(info: GraphQLResolveInfo): Lock;
}

const withLockCall = z.object({
  key: text('"report"'),
  work: callback('must be a function'),
  options: fields({
    wait: seconds(0).default(DEFAULT_LOCK_TIMES.waitMs / 1000),
    lease: seconds(MIN_LEASE_SECONDS).default(DEFAULT_LOCK_TIMES.leaseMs / 1000),
  }).prefault({}),
});

/** @internal */
export function lockApi({ engine, lockKey }: Runtime): LockApi {
  return {
    async withLock(key, work, given) {
      const { wait, lease } = validate(withLockCall, { key, work, options: given }, 'withLock').options;
      return engine.locks.run(key, { waitMs: wait * 1000, leaseMs: lease * 1000 }, work);
    },

    currentLock(info) {
      const lock = (info as unknown as Record<symbol, Lock | undefined> | undefined)?.[lockKey];
      if (!lock)
        throw new UsageError('currentLock takes the `info` of a @locked resolver that holds its lock.');
      return lock;
    },
  };
}
