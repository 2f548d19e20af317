import type { Database } from './data/database';
import { createLoaders, type Loaders } from './data/loaders';

export interface Context {
  /** Null for an anonymous caller. */
  viewer: string | null;
  database: Database;
  loaders: Loaders;
}

export function createContext(database: Database, viewer: string | null): Context {
  return { viewer, database, loaders: createLoaders(database) };
}
