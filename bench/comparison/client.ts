import { Agent, request } from 'node:http';
import { LOOPBACK } from '../../test/support/ports';

export interface Operation {
  query: string;
  variables?: object;
  user?: number | undefined;
}

// Under Node's 5 s, after which a server closes an idle connection just as it is reused.
const agent = new Agent({ keepAlive: true, timeout: 3000 });

/** The response's text. Anything but status 200 is an error. */
export function post(port: number, { user, ...body }: Operation, timeoutMs = 20_000): Promise<string> {
  const headers = { 'content-type': 'application/json', ...(user && { authorization: `Bearer ${user}` }) };
  return new Promise((resolve, reject) => {
    const sent = request(
      { host: LOOPBACK, port, path: '/graphql', method: 'POST', headers, agent },
      (response) => {
        let text = '';
        response.setEncoding('utf8').on('error', reject);
        response.on('data', (chunk: string) => (text += chunk));
        response.on('end', () =>
          response.statusCode === 200
            ? resolve(text)
            : reject(new Error(`Status ${response.statusCode}: ${text}`)),
        );
      },
    );
    const timer = setTimeout(() => sent.destroy(new Error(`No answer within ${timeoutMs} ms.`)), timeoutMs);
    sent.on('error', reject).on('close', () => clearTimeout(timer));
    sent.end(JSON.stringify(body));
  });
}

/** The response's data. GraphQL errors are thrown. */
export async function ask(port: number, operation: Operation, timeoutMs?: number): Promise<any> {
  const { data, errors } = JSON.parse(await post(port, operation, timeoutMs));
  if (errors) throw new Error(`Wrong answer: ${JSON.stringify(errors[0])}`);
  return data;
}

/** Runs `work` in that many lanes. The first failure is thrown once all have ended. */
export async function inLanes(lanes: number, work: (lane: number) => Promise<void>): Promise<void> {
  const ends = await Promise.allSettled(Array.from({ length: lanes }, (_, lane) => work(lane)));
  for (const end of ends) if (end.status === 'rejected') throw end.reason;
}
