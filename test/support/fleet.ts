import { fork } from 'node:child_process';
import { join, resolve } from 'node:path';
import type * as Library from '../../src/index';
import { ChannelClosedError, openChannel, type Methods, type Remote } from './channel';
import { createWorkspace, orCleanUp } from './workspace';

const ROOT = resolve(__dirname, '../..');

export interface WorkerSetup<Config, Parent> {
  /** Use this and do not import the library, or the fleet's `library` option has no effect. */
  library: typeof Library;
  parent: Remote<Parent>;
  config: Config;
  index: number;
}

/** The default export of a worker module. It starts one instance, and returns what the parent may call. */
export type Worker = (setup: WorkerSetup<any, any>) => Promise<object>;

type ConfigOf<W> = W extends (setup: WorkerSetup<infer Config, any>) => unknown ? Config : never;
type ParentOf<W extends Worker> = Parameters<W>[0] extends WorkerSetup<any, infer Parent> ? Parent : never;

export interface Launch {
  worker: string;
  library: string;
  config: unknown;
  index: number;
}

export interface FleetOptions<W extends Worker> {
  /** The absolute path of the worker module. */
  worker: string;
  size: number;
  config: (index: number) => ConfigOf<W>;
  /** What the instance with that index may call. State that must outlive an instance belongs here. */
  parent?: (index: number) => ParentOf<W> & Methods<ParentOf<W>>;
  /** The directory with the library's index: dist/, or a copy of src/ anywhere. Default: src/. */
  library?: string;
  env?: Record<string, string>;
  nodeArgs?: string[];
}

export interface Instance<W extends Worker> {
  index: number;
  /** Calls reject with `ChannelClosedError` once the process has ended. */
  call: Remote<Awaited<ReturnType<W>>>;
  /** Crashes the process, and waits until it is gone. */
  kill(): Promise<void>;
  /** Has the process run its exit handlers, and waits until it is gone. */
  exit(): Promise<void>;
  /** Suspends the process. Its connections stay open, and calls wait for `thaw`. */
  freeze(): void;
  thaw(): void;
}

export interface Fleet<W extends Worker> {
  /** By index, those that have ended too. */
  instances: readonly Instance<W>[];
  at(index: number): Instance<W>;
  /** Starts one more instance, with the next index. */
  add(): Promise<Instance<W>>;
  /** Kills every instance, frozen ones too. Safe to call twice. They also end if this process dies. */
  stop(): Promise<void>;
}

/** Starts instances as separate processes, and resolves when all are ready. */
export async function startFleet<W extends Worker>(options: FleetOptions<W>): Promise<Fleet<W>> {
  const { worker, size, library = join(ROOT, 'src'), env, nodeArgs = [] } = options;
  const workspace = createWorkspace('fleet');
  const instances: Instance<W>[] = [];
  let stopped = false;

  const add = async () => {
    if (stopped) throw new Error('The fleet has been stopped.');
    const index = instances.length;
    const child = fork(join(__dirname, 'fleetWorker.ts'), {
      cwd: ROOT,
      execArgv: ['--require', 'tsx/cjs', ...nodeArgs],
      // A copy of the library outside the checkout finds its dependencies through NODE_PATH.
      env: { ...process.env, NODE_PATH: join(ROOT, 'node_modules'), ...env },
      serialization: 'advanced',
      stdio: ['ignore', 'inherit', 'inherit', 'ipc'],
    });
    workspace.adopt(child);
    const ended = new Promise((resolve) => child.once('exit', resolve).once('error', resolve));
    const call = openChannel<{ $start(launch: Launch): void; $exit(): void }>(
      child,
      options.parent?.(index) ?? {},
    );
    const instance: Instance<W> = {
      index,
      call: call as Instance<W>['call'],
      async kill() {
        child.kill('SIGKILL');
        await ended;
      },
      async exit() {
        child.kill('SIGCONT');
        await call.$exit().catch((error: unknown) => {
          if (!(error instanceof ChannelClosedError)) throw error;
        });
        await ended;
      },
      freeze: () => void child.kill('SIGSTOP'),
      thaw: () => void child.kill('SIGCONT'),
    };
    instances.push(instance);
    await orCleanUp(
      async () =>
        call.$start({ worker, library: resolve(library, 'index'), config: options.config(index), index }),
      instance.kill,
    );
    return instance;
  };

  const stop = async () => {
    stopped = true;
    await Promise.all(instances.map((instance) => instance.kill()));
    await workspace.remove();
  };

  await orCleanUp(() => Promise.all(Array.from({ length: size }, add)), stop);
  return {
    instances,
    at(index) {
      const instance = instances[index];
      if (!instance) throw new RangeError(`The fleet has no instance ${index}.`);
      return instance;
    },
    add,
    stop,
  };
}
