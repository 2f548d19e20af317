import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { makeExecutableSchema } from '@graphql-tools/schema';
import type { GraphQLSchema } from 'graphql';
import { directiveTypeDefs } from 'graphql-breakwater';
import { resolvers } from './resolvers';

/** The shop with no cache, no locks and no sign-in check: server.ts adds those. */
export function createSchema(): GraphQLSchema {
  const typeDefs = readFileSync(join(__dirname, '../../schema/shop.graphql'), 'utf8');
  return makeExecutableSchema({ typeDefs: [directiveTypeDefs, typeDefs], resolvers });
}
