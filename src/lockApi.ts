import type { GraphQLResolveInfo } from 'graphql';
import { z } from 'zod';
import type { Runtime } from './directives/resolvers/runtime';
import { callback, fields, seconds, text, validate } from './engine/validate';
import { GivenLock } from './lock/givenLock';
import type { Lock } from './lock/hold';
import { DEFAULT_LOCK_TIMES, MIN_LEASE_SECONDS } from './lock/locks';
import { UsageError } from './support/errors';

/** In seconds. */
export interface LockOptions {
  /** How long to wait for the lock before `LOCK_TIMEOUT`. Default: 5. */
  wait?: number | undefined;
  /** How long the lock outlives a holder that dies. Default: 30. */
  lease?: number | undefined;
  /** When the lock is no longer renewed. Default: the option `locks.maxHold`. */
  maxHold?: number | undefined;
  /** Ends the wait with its reason. It has no effect once the work has begun. */
  signal?: AbortSignal | undefined;
  /** Reenters this lock from where its work does not await the call, as in a callback or a timer. */
  within?: Lock | undefined;
}

export interface LockApi {
  /** Runs `work` while this call chain alone holds the key, or all of the keys. */
  withLock<T>(
    key: string | readonly string[],
    work: (lock: Lock) => T | PromiseLike<T>,
    options?: LockOptions,
  ): Promise<T>;

  /** The lock that a `@locked` resolver runs under. */
  currentLock(info: GraphQLResolveInfo): Lock;
}

const oneKey = text('"report"');

const oneKeyCall = z.object({
  key: oneKey,
  work: callback('must be a function'),
  options: fields({
    wait: seconds(0).default(DEFAULT_LOCK_TIMES.waitMs / 1000),
    lease: seconds(MIN_LEASE_SECONDS).default(DEFAULT_LOCK_TIMES.leaseMs / 1000),
    maxHold: seconds(0).optional(),
    signal: z.instanceof(AbortSignal, { error: 'must be an AbortSignal' }).optional(),
    within: z
      .custom<Lock>((lock) => lock instanceof GivenLock, {
        error: 'must be a lock from withLock or currentLock',
      })
      .optional(),
  }).prefault({}),
});
const severalKeysCall = oneKeyCall.extend({ key: z.array(oneKey) });

/** @internal */
export function lockApi({ engine, lockKey }: Runtime): LockApi {
  return {
    async withLock(key, work, given) {
      const { wait, lease, maxHold, signal, within } = validate<Pick<z.output<typeof oneKeyCall>, 'options'>>(
        Array.isArray(key) ? severalKeysCall : oneKeyCall,
        { key, work, options: given },
        'withLock',
      ).options;
      const maxHoldMs = maxHold === undefined ? undefined : maxHold * 1000;
      return engine.locks.run(
        key,
        { waitMs: wait * 1000, leaseMs: lease * 1000, maxHoldMs, signal, within },
        work,
      );
    },

    currentLock(info) {
      const lock = (info as unknown as Record<symbol, Lock | undefined> | undefined)?.[lockKey];
      if (!lock)
        throw new UsageError('currentLock takes the `info` of a @locked resolver that holds its lock.');
      return lock;
    },
  };
}
