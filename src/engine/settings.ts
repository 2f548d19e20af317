import { z } from 'zod';
import type { Logger } from '../support/reporter';
import { classesOption } from './classesOption';
import { redisOption } from './redisOption';
import { count, seconds } from './validate';

const MIB = 1024 * 1024;
const NAMESPACE_RULE = 'must be 1 to 64 letters, digits, dots, dashes, underscores or colons';

function isLogger(value: unknown): boolean {
  const logger = value as Partial<Logger> | null | undefined;
  return typeof logger?.info === 'function' && typeof logger.warn === 'function';
}

/** Checks `EngineOptions` and holds their defaults. */
export const engineShape = {
  redis: redisOption.optional(),
  namespace: z
    .string({ error: NAMESPACE_RULE })
    .regex(/^[\w.:-]{1,64}$/, { error: NAMESPACE_RULE })
    .default('default'),
  classes: classesOption.default([]),
  consistency: z.enum(['strong', 'eventual']).default('strong'),
  delay: seconds(0).default(1),
  outageTtl: seconds(0).default(1),
  l1Bytes: count(1).default(64 * MIB),
  maxEntryBytes: count(1).default(MIB),
  maxNulls: count(1).default(10_000),
  logger: z
    .custom<Logger>(isLogger, { error: 'must have the methods info and warn, like console' })
    .optional(),
};

export type EngineSettings = z.output<z.ZodObject<typeof engineShape>>;
