import type { BloomSource } from '../bloom/idFilter';
import type { Class, Codec } from '../cache/classes';
import type { RedisTarget } from '../store/redis/redisTarget';
import type { Logger } from '../support/reporter';

/** What protects the origin. Past these limits a load fails with `ORIGIN_OVERLOADED`. */
export interface OriginOptions {
  /** How many requests of this instance may be loading at once. Default: 1,000. */
  concurrency?: number | undefined;
  /** How many more may wait. Default: 10,000. */
  queue?: number | undefined;
  /** How many seconds they may wait. Default: 5. */
  wait?: number | undefined;
  /** After this many failed requests in a row, a field loads for one request at a time. Default: 20. */
  failures?: number | undefined;
  /** The seconds between those trials. Default: 0. */
  pause?: number | undefined;
}

/** The options that the library and the gateway share. Durations are in seconds. */
export interface EngineOptions {
  /** A URL, or a server, Sentinel or Cluster with its credentials. Omitted: one process, in memory. */
  redis?: string | RedisTarget | undefined;
  /** Instances with the same namespace share entries, invalidations and locks. Default: "default". */
  namespace?: string | undefined;
  /** Classes whose instances may be stored, or a codec each. */
  classes?: readonly (Class | Codec)[] | undefined;
  /** "eventual": a mutation does not wait for the other instances. Default: "strong". */
  consistency?: 'strong' | 'eventual' | undefined;
  /** The time to the second delete, where `@invalidates` gives none. Default: 1. */
  delay?: number | undefined;
  /** How long a value is kept while Redis is out of reach. Default: 1. */
  outageTtl?: number | undefined;
  /** The heap that L1 may take. Default: 64 MiB. */
  l1Bytes?: number | undefined;
  /** A larger result is returned uncached. Default: 1 MiB. */
  maxEntryBytes?: number | undefined;
  /** How many null results are kept, in L1 and in Redis each. Default: 10,000. */
  maxNulls?: number | undefined;
  /** By type: where `@bloom` gets its ids. */
  bloom?: Readonly<Record<string, BloomSource>> | undefined;
  origin?: OriginOptions | undefined;
  /** Default: `console`. */
  logger?: Logger | undefined;
}
