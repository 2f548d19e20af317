import type { ConnectionOptions } from 'node:tls';

export interface EtcdTarget {
  /** The client URLs of the members, such as `https://etcd-1:2379`. */
  endpoints: string[];
  username?: string;
  password?: string;
  /** The options of `tls.connect`, such as `ca`, for https endpoints. */
  tls?: ConnectionOptions;
}
