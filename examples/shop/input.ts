import { GraphQLError } from 'graphql';

export const MAX_INT = 2 ** 31 - 1;

/** Breakwater knows this code as the client's mistake, so a mutation that throws it invalidates nothing. */
export function badInput(message: string): GraphQLError {
  return new GraphQLError(message, { extensions: { code: 'BAD_USER_INPUT' } });
}

export function notFound(type: string, id: string): never {
  throw badInput(`No ${type} has the id ${JSON.stringify(id.length > 40 ? `${id.slice(0, 40)}…` : id)}.`);
}

/**
 * Gives 0, which no row has, for a malformed or huge id. "01" counts as malformed: tags and lock keys are made
 * from the argument's text, so a row must have only one spelling.
 */
export function rowId(id: string): number {
  return /^[1-9]\d{0,9}$/.test(id) && Number(id) <= MAX_INT ? Number(id) : 0;
}

export function checkRange(name: string, value: number, min: number, max: number): number {
  if (value >= min && value <= max) return value;
  throw badInput(`Expected ${name} to be from ${min} to ${max}, but got ${value}.`);
}

export function checkText(name: string, value: string, maxLength: number): string {
  const text = value.trim();
  if (text.length === 0 || text.length > maxLength) {
    throw badInput(`Expected ${name} to have 1 to ${maxLength} characters, but it has ${text.length}.`);
  }
  // PostgreSQL cannot store this character.
  if (text.includes('\0')) throw badInput(`Expected ${name} to have no NUL character.`);
  return text;
}
