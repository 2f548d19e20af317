import { freePort, LOOPBACK, onFreePort } from './ports';
import { requireProgram } from './programs';
import { startServerProcess } from './serverProcess';
import { createWorkspace, orCleanUp } from './workspace';

export interface TestEtcd {
  url: string;
  port: number;
  /** Posts to the JSON gateway, for setup and assertions. */
  call(path: string, body: object): Promise<any>;
  kill(): Promise<void>;
  /** Starts it again after `kill`, on the same port and data. */
  restart(): Promise<void>;
  stop(): Promise<void>;
}

/** One member. With a certificate it serves https. */
export async function startEtcd(tls?: { certFile: string; keyFile: string }): Promise<TestEtcd> {
  const program = requireProgram('etcd');
  const workspace = createWorkspace('etcd');
  const urlOf = (port: number) => `${tls ? 'https' : 'http'}://${LOOPBACK}:${port}`;
  const launch = async (port: number) =>
    startServerProcess(workspace, {
      program,
      args: [
        ...['--listen-client-urls', urlOf(port), '--advertise-client-urls', urlOf(port)],
        ...['--listen-peer-urls', `http://${LOOPBACK}:${await freePort()}`],
        ...['--initial-advertise-peer-urls', `http://${LOOPBACK}:${port}`],
        ...['--initial-cluster', `default=http://${LOOPBACK}:${port}`],
        ...['--heartbeat-interval', '20', '--election-timeout', '200', '--bcrypt-cost', '4'],
        ...(tls ? ['--cert-file', tls.certFile, '--key-file', tls.keyFile] : []),
      ],
      // Version 3.4 starts on ARM only when told to.
      env: { ...process.env, ...(process.arch === 'arm64' && { ETCD_UNSUPPORTED_ARCH: 'arm64' }) },
      ready: /serving (insecure )?client (requests|traffic)/,
    });
  const started = await orCleanUp(
    () => onFreePort(async (port) => ({ port, server: await launch(port) })),
    () => workspace.remove(),
  );
  const { port } = started;
  let { server } = started;

  return {
    url: urlOf(port),
    port,
    async call(path, body) {
      const response = await fetch(`${urlOf(port)}/v3/${path}`, {
        method: 'POST',
        body: JSON.stringify(body),
      });
      if (!response.ok) throw new Error(await response.text());
      return response.json();
    },
    kill: () => server.end('SIGKILL'),
    restart: async () => void (server = await launch(port)),
    async stop() {
      await server.end('SIGKILL');
      await workspace.remove();
    },
  };
}
