import { spawn, type SpawnOptions } from 'node:child_process';
import { PortTakenError } from './ports';
import type { Workspace } from './workspace';

const START_TIMEOUT_MS = 25_000;

export interface ServerCommand extends Pick<SpawnOptions, 'cwd' | 'env' | 'uid' | 'gid'> {
  program: string;
  args: string[];
  /** What the server prints once it listens. Probing its port could reach another test's server instead. */
  ready: RegExp;
}

export interface ServerProcess {
  signal(signal: NodeJS.Signals): void;
  /** Sends the signal and waits for the exit. Does nothing once the process has ended. */
  end(signal: NodeJS.Signals): Promise<void>;
}

/** Resolves when the server is ready. If it exits first, rejects with what it printed. */
export function startServerProcess(workspace: Workspace, command: ServerCommand): Promise<ServerProcess> {
  const { program, args, ready, ...options } = command;
  const child = spawn(program, args, { cwd: workspace.dir, ...options, stdio: ['ignore', 'pipe', 'pipe'] });
  workspace.adopt(child);
  const exited = new Promise((resolve) => child.once('exit', resolve));
  const server: ServerProcess = {
    signal: (signal) => void child.kill(signal),
    async end(signal) {
      child.kill(signal);
      child.kill('SIGCONT');
      await exited;
    },
  };

  return new Promise((resolve, reject) => {
    let output = '';
    const timer = setTimeout(() => {
      output += `\n(killed: it did not print ${String(ready)} within ${START_TIMEOUT_MS} ms)`;
      child.kill('SIGKILL');
    }, START_TIMEOUT_MS);
    const streams = [child.stdout, child.stderr];
    const onOutput = (chunk: Buffer) => {
      output += chunk.toString();
      if (!ready.test(output)) return;
      clearTimeout(timer);
      // The streams keep flowing, so the server never blocks on a full pipe.
      for (const stream of streams) stream.off('data', onOutput);
      resolve(server);
    };
    for (const stream of streams) stream.on('data', onOutput);
    child.once('error', reject);
    child.once('close', () => {
      clearTimeout(timer);
      const Failure = /address already in use/i.test(output) ? PortTakenError : Error;
      reject(new Failure(`${program} did not start:\n${output}`));
    });
  });
}
