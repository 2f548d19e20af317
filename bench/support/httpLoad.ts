import { connect } from 'node:net';
import { LOOPBACK } from '../../test/support/ports';

export interface Load {
  port: number;
  body: string;
  /** Every response must have status 200 and exactly this body. */
  expected: string;
  requests: number;
  connections: number;
}

const TIMEOUT_MS = 30_000;

/** Posts over raw keep-alive sockets: Node's HTTP clients cost about as much as the server being measured. */
export async function httpLoad({ port, body, expected, requests, connections }: Load): Promise<void> {
  const request = Buffer.from(
    `POST /graphql HTTP/1.1\r\nhost: ${LOOPBACK}\r\ncontent-type: application/json\r\n` +
      `content-length: ${Buffer.byteLength(body)}\r\n\r\n${body}`,
  );
  const expectedBytes = Buffer.from(expected).toString('latin1');
  let unsent = requests;

  const runConnection = () =>
    new Promise<void>((resolve, reject) => {
      const socket = connect({ host: LOOPBACK, port, noDelay: true, timeout: TIMEOUT_MS });
      let received = '';
      const fail = (reason: string) => socket.destroy(new Error(`${reason}:\n${received}`));
      const sendNext = () => {
        received = '';
        if (unsent-- > 0) return void socket.write(request);
        resolve();
        socket.destroy();
      };
      socket.setEncoding('latin1');
      socket.on('connect', sendNext).on('error', reject);
      socket.on('timeout', () => fail('The response did not end'));
      socket.on('close', () => reject(new Error('The server closed the connection.')));
      socket.on('data', (chunk: string) => {
        received += chunk;
        const bodyAt = received.indexOf('\r\n\r\n') + 4;
        if (bodyAt < 4) return;
        const length = /^content-length: (\d+)/im.exec(received)?.[1];
        if (length === undefined) return void fail('The response has no content-length');
        if (received.length < bodyAt + Number(length)) return;
        if (received.startsWith('HTTP/1.1 200') && received.slice(bodyAt) === expectedBytes) sendNext();
        else fail('Wrong answer');
      });
    });

  await Promise.all(Array.from({ length: connections }, runConnection));
}
