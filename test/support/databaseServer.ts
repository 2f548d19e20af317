import { onFreePort } from './ports';
import type { ServerProcess } from './serverProcess';
import { orCleanUp, type Workspace } from './workspace';

export interface DatabaseServer {
  port: number;
  /** Ends the server and deletes its data. Safe to call twice. */
  stop(): Promise<void>;
  /** Drops every connection and starts again, with the same port and data. */
  restart(whileDown?: () => unknown): Promise<void>;
}

interface Steps {
  createDatabase(): Promise<void>;
  launch(port: number): Promise<ServerProcess>;
  /** The signal for an orderly shutdown that does not wait for clients. */
  shutdown: NodeJS.Signals;
}

export async function startDatabaseServer(workspace: Workspace, steps: Steps): Promise<DatabaseServer> {
  const stop = () => workspace.remove();
  let server: ServerProcess;
  const port = await orCleanUp(async () => {
    await steps.createDatabase();
    return onFreePort(async (port) => {
      server = await steps.launch(port);
      return port;
    });
  }, stop);

  return {
    port,
    stop,
    async restart(whileDown) {
      await server.end(steps.shutdown);
      await whileDown?.();
      server = await steps.launch(port);
    },
  };
}
