// The main module of every process in a fleet.
import { createRequire } from 'node:module';
import { openChannel, type Port } from './channel';
import type { Launch, Worker } from './fleet';

const load = createRequire(__filename);

const methods = {
  async $start({ worker, library, config, index }: Launch) {
    const start = load(worker).default as Worker;
    Object.assign(methods, await start({ library: load(library), parent, config, index }));
  },
  // Not a signal, so that `--cpu-prof` gets to write its file.
  $exit: () => process.exit(0),
};

const parent = openChannel(process as Port, methods);
