/** By table, the tags that a changed row fires, such as `{ products: ['Product:{row.id}'] }`. */
export type TableTags = Readonly<Record<string, readonly string[]>>;

export interface PostgresFeedOptions {
  /** The URL of the primary. */
  postgres: string;
  tables: TableTags;
  /** Default: "breakwater". */
  slot?: string | undefined;
  /** Default: "breakwater". */
  publication?: string | undefined;
  /** Seconds to the second delete. Default: the instance's `delay`. */
  delay?: number | undefined;
}

export interface MysqlFeedOptions {
  /** The URL of a MySQL or MariaDB database. */
  mysql: string;
  tables: TableTags;
  /** Seconds to the second delete. Default: the instance's `delay`. */
  delay?: number | undefined;
}

export interface QueueOptions {
  /** The key of a Redis Stream, or `true` for `breakwater:{<namespace>}:queue`. */
  queue: true | string;
  /** Seconds to the second delete. Default: the instance's `delay`. */
  delay?: number | undefined;
}

/** Where writes that bypass GraphQL are heard of. */
export type ChangesOption = readonly (PostgresFeedOptions | MysqlFeedOptions | QueueOptions)[];
