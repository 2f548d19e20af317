import type { Breakwater } from 'graphql-breakwater';
import type { Database } from './data/database';
import { createLoaders, type Loaders } from './data/loaders';

export interface Context {
  /** Null for an anonymous caller. */
  viewer: string | null;
  database: Database;
  loaders: Loaders;
  breakwater: Breakwater<Context>;
}

export function createContext(
  database: Database,
  breakwater: Breakwater<Context>,
  viewer: string | null,
): Context {
  return { viewer, database, breakwater, loaders: createLoaders(database) };
}

/** What work outside a request needs. */
export type Services = Pick<Context, 'database' | 'breakwater'>;
