import { BreakwaterError, type Breakwater } from 'graphql-breakwater';
import type { Context } from './context';

/** For a write that no mutation made. */
export async function invalidate(breakwater: Breakwater<Context>, tags: string[]): Promise<void> {
  try {
    await breakwater.invalidate(tags);
  } catch (error) {
    // Pending means that Redis is out of reach. The tags are queued, and follow when it is back.
    if (!(error instanceof BreakwaterError && error.code === 'INVALIDATION_PENDING')) throw error;
  }
}
