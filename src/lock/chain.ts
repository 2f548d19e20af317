import { idSequence } from '../support/digest';
import type { Share } from './share';

/** What one call holds while its work runs. */
export interface Frame {
  /** The name of the function that awaits the work, by which the frame is found in a stack trace. */
  readonly name: string;
  /** By key. Emptied when the work ends, so that what it left running holds nothing. */
  shares: ReadonlyMap<string, Share> | undefined;
}

const nextId = idSequence();
const sitesOf = (_: Error, sites: NodeJS.CallSite[]): NodeJS.CallSite[] => sites;

/** The functions that have called this one, and then those that await it, innermost first. */
function callers(): (string | null)[] {
  // eslint-disable-next-line @typescript-eslint/unbound-method -- It is only put back.
  const { stackTraceLimit, prepareStackTrace } = Error;
  Error.stackTraceLimit = Infinity;
  // Bare sites, so that no text is made and no source map is read.
  Error.prepareStackTrace = sitesOf;
  try {
    return (new Error().stack as unknown as NodeJS.CallSite[]).map((site) => site.getFunctionName());
  } finally {
    Error.stackTraceLimit = stackTraceLimit;
    Error.prepareStackTrace = prepareStackTrace;
  }
}

export function newFrame(shares: Frame['shares']): Frame {
  return { name: `lock:${nextId()}`, shares };
}

/** The caller's share of a key: from the innermost of the frames that awaits it, or else from the one named. */
export function shareIn(frames: readonly Frame[], key: string, within?: string): Share | undefined {
  for (const name of [...callers(), within]) {
    const share = frames.find((frame) => frame.name === name)?.shares?.get(key);
    if (share) return share;
  }
  return undefined;
}

/**
 * Finds call chains in V8's async stack trace, and only for a caller whose key this process holds.
 * AsyncLocalStorage would slow every promise in the process for as long as any lock is held.
 */
export class Chains {
  private readonly frames = new Map<string, readonly Frame[]>();

  /** The calls whose work runs under this key now. */
  holding(key: string): readonly Frame[] | undefined {
    return this.frames.get(key);
  }

  run<T>(frame: Frame, work: () => T | PromiseLike<T>): Promise<T> {
    const { frames } = this;
    const { shares } = frame;
    shares?.forEach((_, key) => frames.set(key, frames.get(key)?.concat(frame) ?? [frame]));
    const marker = async (): Promise<T> => {
      try {
        return await work();
      } finally {
        frame.shares = undefined;
        shares?.forEach((_, key) => {
          const all = frames.get(key) ?? [];
          if (all.length > 1) frames.set(key, all.toSpliced(all.indexOf(frame), 1));
          else frames.delete(key);
        });
      }
    };
    return Object.defineProperty(marker, 'name', { value: frame.name })();
  }
}
