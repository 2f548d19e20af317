import type { WorkerSetup } from './fleet';

/** The worker with which the fleet itself is tested. */
export default async function start({
  library,
  parent,
  config,
}: WorkerSetup<{ broken?: boolean }, { ask(): unknown }>) {
  if (config.broken) throw new Error('The worker was told to fail.');
  return {
    pid: () => process.pid,
    askParent: () => parent.ask(),
    libraryExports: () => Object.keys(library),
  };
}
