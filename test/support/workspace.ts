import { spawn, type ChildProcess } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync } from 'node:fs';
import type { Socket } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

export interface Workspace {
  dir: string;
  /** Makes `child` end with the workspace. */
  adopt(child: ChildProcess): void;
  /** Ends the adopted processes and deletes the directory. Safe to call twice. */
  remove(): Promise<void>;
}

// Each line of input is the list of live processes. Input ends on `remove`, and also when this process dies,
// even by SIGKILL, which no exit handler would see. A frozen process needs CONT before it acts on a signal.
const JANITOR = `
  while read -r line; do pids=$line; done
  for pid in $pids; do
    kill -s "$2" "$pid"; kill -s CONT "$pid"
    tries=0
    while kill -0 "$pid" && [ $((tries += 1)) -le 200 ]; do sleep 0.01; done
  done
  rm -rf "$1"
`;

/** A temporary directory and the processes that use it, none of which outlives this process. */
export function createWorkspace(name: string, endSignal: 'KILL' | 'QUIT' = 'KILL'): Workspace {
  const dir = mkdtempSync(join(tmpdir(), `breakwater-${name}-`));
  // Detached, so that Ctrl-C does not end the janitor along with the tests.
  const janitor = spawn('/bin/sh', ['-c', JANITOR, 'janitor', dir, endSignal], {
    detached: true,
    stdio: ['pipe', 'ignore', 'ignore'],
  });
  const finished = once(janitor, 'exit');
  janitor.unref();
  (janitor.stdin as Socket).unref();

  const pids = new Set<number>();
  const report = () => {
    if (janitor.stdin.writable) janitor.stdin.write(`${[...pids].join(' ')}\n`);
  };

  return {
    dir,
    adopt(child) {
      const { pid } = child;
      if (pid === undefined) return;
      pids.add(pid);
      report();
      child.once('exit', () => {
        pids.delete(pid);
        report();
      });
    },
    async remove() {
      janitor.ref();
      janitor.stdin.end();
      await finished;
    },
  };
}

/** Runs `start`, and calls `cleanUp` if it fails, since the caller then has nothing to stop. */
export async function orCleanUp<T>(start: () => Promise<T>, cleanUp: () => Promise<unknown>): Promise<T> {
  try {
    return await start();
  } catch (error) {
    await cleanUp();
    throw error;
  }
}
