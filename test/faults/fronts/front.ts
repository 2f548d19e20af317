import type { FormattedExecutionResult } from 'graphql';
import type * as Library from '../../../src/index';
import type { Response } from '../history';

/** What a front must get to the resolvers with each request. `operation` must not be part of any key. */
export interface Context {
  viewer: string | null;
  operation: number;
}

export interface FrontSetup {
  /** The build under test. */
  library: typeof Library;
  /** Its directory, for what the index does not export. */
  build: string;
  options: Pick<Library.BreakwaterOptions<Context>, 'redis' | 'namespace' | 'delay' | 'logger'>;
  typeDefs: string;
  resolvers: Record<string, Record<string, (parent: unknown, args: unknown, context: Context) => unknown>>;
}

/** How an instance answers an operation. The root field's alias is `result`. */
export type Front = (
  query: string,
  variables: Record<string, unknown>,
  context: Context,
) => Promise<Response>;

/** The default export of a front's module. */
export type StartFront = (setup: FrontSetup) => Promise<Front>;

export function responseOf({ data, errors, extensions }: FormattedExecutionResult<any, any>): Response {
  return {
    json: JSON.stringify(data?.result ?? null),
    error: errors?.[0]?.message,
    pending: extensions?.breakwater?.code === 'INVALIDATION_PENDING',
  };
}
