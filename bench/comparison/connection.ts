import { connect } from 'node:net';
import { LOOPBACK } from '../../test/support/ports';
import type { Operation } from './client';

/** The body, once `text` has all of it. The shop's data is ASCII, and has no line breaks. */
function bodyOf(text: string): string | undefined {
  const bodyAt = text.indexOf('\r\n\r\n') + 4;
  if (bodyAt < 4) return undefined;
  const length = /^content-length: (\d+)/im.exec(text.slice(0, bodyAt))?.[1];
  if (length !== undefined) return text.length < bodyAt + Number(length) ? undefined : text.slice(bodyAt);
  if (!text.endsWith('\r\n0\r\n\r\n')) return undefined;
  const sizesAndChunks = text.slice(bodyAt).split('\r\n');
  return sizesAndChunks.filter((_, i) => i % 2 === 1).join('');
}

/** A raw keep-alive socket, for one request at a time. Node's own client would take the core from the databases. */
export function openConnection(port: number) {
  const socket = connect({ host: LOOPBACK, port, noDelay: true }).setEncoding('latin1');
  let waiting: { resolve(body: string): void; reject(error: Error): void } | undefined;
  let received = '';
  socket.setTimeout(20_000, () => socket.destroy(new Error('No answer within 20 s.')));
  socket.on('error', (error) => waiting?.reject(error));
  socket.on('close', () => waiting?.reject(new Error('The server closed the connection.')));
  socket.on('data', (chunk: string) => {
    const body = bodyOf((received += chunk));
    if (body === undefined) return;
    received = '';
    waiting?.resolve(body);
  });

  return {
    post: ({ user, query, variables }: Operation) =>
      new Promise<string>((resolve, reject) => {
        waiting = { resolve, reject };
        const body = JSON.stringify({ query, variables });
        socket.write(
          `POST /graphql HTTP/1.1\r\nhost: ${LOOPBACK}\r\ncontent-type: application/json\r\n` +
            `${user ? `authorization: Bearer ${user}\r\n` : ''}content-length: ${body.length}\r\n\r\n${body}`,
        );
      }),
    close: () => void socket.destroy(),
  };
}
