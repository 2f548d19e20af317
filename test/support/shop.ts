import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { createWorkspace, orCleanUp } from './workspace';

export interface TestShop {
  url: string;
  /** What the shop has printed so far. */
  output(): string;
  /** Sends SIGTERM, and gives the exit code. Safe to call twice. */
  stop(): Promise<number | null>;
}

const ROOT = join(__dirname, '../..');
const READY = /ready at (\S+)[^]*any name will do/;

/**
 * Starts the example shop in a process of its own, on a free port. It runs the command of `npm start` without
 * npm, whose shell would not pass SIGTERM on. Only `env` configures it, never the developer's DATABASE_URL.
 */
export function startShop(env: Record<string, string> = {}): Promise<TestShop> {
  const workspace = createWorkspace('shop');
  const child = spawn(process.execPath, ['--import', 'tsx', 'examples/shop/main.ts'], {
    cwd: ROOT,
    env: { PATH: process.env.PATH, PORT: '0', ADMIN_PORT: '0', ...env },
    stdio: ['ignore', 'pipe', 'pipe'],
  });
  workspace.adopt(child);
  const closed = once(child, 'close');

  let output = '';
  const stop = async () => {
    child.kill('SIGTERM');
    await closed;
    await workspace.remove();
    return child.exitCode;
  };
  const ready = new Promise<TestShop>((resolve, reject) => {
    for (const stream of [child.stdout, child.stderr]) {
      stream.setEncoding('utf8').on('data', (chunk: string) => {
        output += chunk;
        const url = READY.exec(output)?.[1];
        if (url) resolve({ url, output: () => output, stop });
      });
    }
    closed.then(() => reject(new Error(`The shop did not start:\n${output}`)), reject);
  });
  return orCleanUp(
    () => ready,
    () => workspace.remove(),
  );
}
