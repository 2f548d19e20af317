import type { GraphQLResolveInfo } from 'graphql';
import { z } from 'zod';
import type { EngineOptions } from './engine/options';
import { engineShape } from './engine/settings';
import { callback, fields } from './engine/validate';

/** A value, or a function that takes a resolver's parameters and then the error. */
export type Fallback<Context> =
  | ((parent: never, args: never, context: Context, info: GraphQLResolveInfo, error: unknown) => unknown)
  | object
  | string
  | number
  | boolean
  | null;

export interface BreakwaterOptions<Context> extends EngineOptions {
  /** Who is asking: an id, or null for an anonymous caller. Without `PUBLIC`, each viewer has a copy. */
  viewer: (context: Context) => string | number | bigint | null | undefined;
  /** Whatever else in the context changes results, such as a tenant or a language. It is part of every key. */
  vary?: ((context: Context) => unknown) | undefined;
  /** For a mutation from which no tag can be inferred: fail the build (the default), invalidate all, or nothing. */
  uninferred?: 'error' | 'flush' | 'ignore' | undefined;
  /** By `Type.field`: the answer when a cached field's origin fails or is overloaded. It is never stored. */
  fallbacks?: Readonly<Record<string, Fallback<Context>>> | undefined;
}

type OfContext = (context: unknown) => unknown;

export const optionsSchema = fields({
  viewer: callback<OfContext>(
    'must be a function such as (context) => context.user?.id ?? null, or () => null if nobody signs in',
  ),
  vary: callback<OfContext>('must be a function such as (context) => context.tenant').optional(),
  uninferred: z.enum(['error', 'flush', 'ignore']).default('error'),
  fallbacks: z.record(z.string(), z.unknown()).default({}),
  ...engineShape,
});

export type Settings = z.output<typeof optionsSchema>;
