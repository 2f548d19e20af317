import { z } from 'zod';
import type { EngineOptions } from './engine/options';
import { engineShape } from './engine/settings';
import { callback, fields } from './engine/validate';

export interface BreakwaterOptions<Context> extends EngineOptions {
  /** Who is asking: an id, or null for an anonymous caller. Without `PUBLIC`, each viewer has a copy. */
  viewer: (context: Context) => string | number | bigint | null | undefined;
  /** Whatever else in the context changes results, such as a tenant or a language. It is part of every key. */
  vary?: ((context: Context) => unknown) | undefined;
  /** For a mutation from which no tag can be inferred: fail the build (the default), invalidate all, or nothing. */
  uninferred?: 'error' | 'flush' | 'ignore' | undefined;
}

type OfContext = (context: unknown) => unknown;

export const optionsSchema = fields({
  viewer: callback<OfContext>(
    'must be a function such as (context) => context.user?.id ?? null, or () => null if nobody signs in',
  ),
  vary: callback<OfContext>('must be a function such as (context) => context.tenant').optional(),
  uninferred: z.enum(['error', 'flush', 'ignore']).default('error'),
  ...engineShape,
});

export type Settings = z.output<typeof optionsSchema>;
