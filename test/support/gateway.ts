import { execFile } from 'node:child_process';
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { stringify } from 'yaml';
import type { Surroundings } from '../../src/engine/engine';
import { readConfig } from '../../src/gateway/config/readConfig';
import { Gateway } from '../../src/gateway/gateway';
import { createLog } from '../../src/gateway/log';
import { LOOPBACK, onFreePort } from './ports';
import { startServerProcess } from './serverProcess';
import { createWorkspace, orCleanUp, type Workspace } from './workspace';

/** The keys of breakwater.yaml. */
export type Settings = Record<string, unknown>;
/** Files to put beside the config, by name. */
export type Files = Record<string, string>;

const CLI = [
  '--import',
  pathToFileURL(require.resolve('tsx')).href,
  join(__dirname, '../../src/cli/main.ts'),
];

export function gatewayClient(url: string) {
  const send = async (target: string, init: RequestInit) => {
    const response = await fetch(target, init);
    const text = await response.text();
    const { status, headers } = response;
    return { status, headers, text, body: text ? JSON.parse(text) : undefined };
  };
  return {
    url,
    send,
    post: (request: string | object, headers: Record<string, string> = {}) =>
      send(url, {
        method: 'POST',
        headers: { 'content-type': 'application/json', ...headers },
        body: JSON.stringify(typeof request === 'string' ? { query: request } : request),
      }),
    get: (query: string, headers: Record<string, string> = {}) =>
      send(`${url}?query=${encodeURIComponent(query)}`, {
        headers: { 'apollo-require-preflight': 'true', ...headers },
      }),
    statusOf: async (path: string) => (await send(new URL(path, url).href, {})).status,
  };
}

export async function writeFiles({ dir }: Workspace, files: Files): Promise<void> {
  for (const [name, text] of Object.entries(files)) await writeFile(join(dir, name), text);
}

/** A gateway in this process, on a loopback port, started from a real config file. */
export async function startGateway(settings: Settings, files: Files = {}, surroundings?: Surroundings) {
  const workspace = createWorkspace('gateway');
  const logs: string[] = [];
  const gateway = await orCleanUp(
    async () => {
      const yaml = stringify({ host: LOOPBACK, port: 0, ...settings });
      await writeFiles(workspace, { ...files, 'breakwater.yaml': yaml });
      const config = await readConfig(join(workspace.dir, 'breakwater.yaml'), {}, {});
      return Gateway.start(config, createLog(config.log, { write: (line) => logs.push(line) }), surroundings);
    },
    () => workspace.remove(),
  );
  return {
    ...gatewayClient(gateway.url),
    engine: gateway.engine,
    adminUrl: gateway.admin?.url,
    logs,
    write: (changed: Files) => writeFiles(workspace, changed),
    async stop() {
      await gateway.close();
      await workspace.remove();
    },
  };
}

export type TestGateway = Awaited<ReturnType<typeof startGateway>>;

/** `breakwater serve` as a child process. `cli` is Node's arguments for it, such as a built main.js. */
export async function startGatewayProcess(settings: Settings, files: Files = {}, cli = CLI) {
  const workspace = createWorkspace('gateway');
  const launch = async (port: number) => {
    await writeFiles(workspace, { ...files, 'breakwater.yaml': stringify(settings) });
    const args = [...cli, 'serve', '--host', LOOPBACK, '--port', String(port)];
    const server = await startServerProcess(workspace, {
      program: process.execPath,
      args,
      ready: /Listening at/,
    });
    return {
      ...gatewayClient(`http://${LOOPBACK}:${port}/graphql`),
      ...server,
      port,
      async stop() {
        await server.end('SIGKILL');
        await workspace.remove();
      },
    };
  };
  return orCleanUp(
    () => onFreePort(launch),
    () => workspace.remove(),
  );
}

/** Runs the command to its end, in a directory that holds `files`. */
export async function runCli(args: string[], files: Files = {}) {
  const workspace = createWorkspace('cli');
  await writeFiles(workspace, files);
  return new Promise<{ code: number | null; stdout: string; stderr: string }>((resolve) => {
    const child = execFile(process.execPath, [...CLI, ...args], { cwd: workspace.dir }, (_, stdout, stderr) =>
      resolve({ code: child.exitCode, stdout, stderr }),
    );
    workspace.adopt(child);
  }).finally(() => workspace.remove());
}
