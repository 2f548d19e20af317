import type { ConnectionOptions } from 'node:tls';

export interface RedisAddress {
  host: string;
  port: number;
}

export interface RedisAccess {
  username?: string;
  password?: string;
  /** `true`, or the options of `tls.connect`, such as `ca`. */
  tls?: boolean | ConnectionOptions;
}

export interface StandaloneTarget extends RedisAccess {
  url: string;
  db?: number;
}

export interface SentinelTarget extends RedisAccess {
  sentinels: RedisAddress[];
  /** The primary's name in the sentinels' configuration. */
  name: string;
  db?: number;
  sentinelUsername?: string;
  sentinelPassword?: string;
}

export interface ClusterTarget extends RedisAccess {
  /** Some of the nodes; the rest are discovered. */
  cluster: RedisAddress[];
}

export type RedisTarget = StandaloneTarget | SentinelTarget | ClusterTarget;
