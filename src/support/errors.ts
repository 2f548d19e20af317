export type ErrorCode =
  | 'LOCK_TIMEOUT'
  | 'LOCK_UNAVAILABLE'
  | 'LOCK_LOST'
  | 'ORIGIN_OVERLOADED'
  | 'INVALIDATION_PENDING'
  | 'IDEMPOTENCY_CONFLICT'
  | 'IDEMPOTENCY_IN_PROGRESS'
  | 'IDEMPOTENCY_UNKNOWN'
  | 'IDEMPOTENCY_NO_RESULT';

/** An error for clients. GraphQL copies `extensions` into the response, so messages hold no keys. */
export class BreakwaterError extends Error {
  override readonly name = 'BreakwaterError';
  readonly extensions: { code: ErrorCode };

  constructor(
    readonly code: ErrorCode,
    message: string,
    options?: ErrorOptions,
  ) {
    super(message, options);
    this.extensions = { code };
  }
}

/** A mistake in the schema, the options or a call. It lists every mistake that was found. */
export class UsageError extends Error {
  override readonly name = 'UsageError';

  constructor(
    summary: string,
    readonly mistakes: readonly string[] = [],
  ) {
    super([summary, ...mistakes.map((mistake) => `  - ${mistake}`)].join('\n'));
  }
}

const CLIENT_CODES: ReadonlySet<unknown> = new Set(['UNAUTHENTICATED', 'FORBIDDEN', 'BAD_USER_INPUT']);

export function codeOf(error: unknown): unknown {
  return (error as { extensions?: { code?: unknown } } | null | undefined)?.extensions?.code;
}

/** The origin refused this caller. It did not fail, and it wrote nothing. */
export function isClientError(error: unknown): boolean {
  return CLIENT_CODES.has(codeOf(error));
}

export function messageOf(error: unknown): string {
  if (error instanceof AggregateError && error.message === '') return messageOf(error.errors[0]);
  return String((error as { message?: unknown } | null | undefined)?.message ?? error);
}

/** Names what came in a message without printing it, since it may be a credential. */
export function kindOf(value: unknown): string {
  if (value === null || value === undefined || Number.isNaN(value)) return String(value);
  if (typeof value !== 'object') return `a ${typeof value}`;
  const name = (Object.getPrototypeOf(value) as { constructor?: { name?: string } } | null)?.constructor
    ?.name;
  return name && name !== 'Object' ? `an instance of ${name}` : 'an object';
}
