import type { Dispatcher } from 'undici';
import type { SubgraphRequest } from '../../federation/graph';
import { ignore } from '../../support/promises';
import type { Endpoint } from './endpoint';
import { SubgraphError } from './subgraphError';

type Controller = Dispatcher.DispatchController;
type Headers = Readonly<Record<string, string | string[] | undefined>>;

export interface Received {
  readonly status: number;
  readonly headers: Headers;
  readonly body: Buffer;
}

/** How a connection fails that the subgraph closed just as it was reused. */
const CLOSED = ['UND_ERR_SOCKET', 'ECONNRESET', 'EPIPE'];
const MAX_RETRIES = 2;

/** One request to a subgraph, from its sending to the last byte of its answer. */
export class Post implements Dispatcher.DispatchHandler {
  readonly received: Promise<Received>;
  private resolve: (received: Received) => void = ignore;
  private reject: (error: SubgraphError) => void = ignore;
  private readonly timer: NodeJS.Timeout;
  private controller: Controller | undefined;
  private failure: SubgraphError | undefined;
  private retries = 0;
  private status = 0;
  private headers: Headers = {};
  private readonly chunks: Buffer[] = [];
  private bytes = 0;

  constructor(
    private readonly endpoint: Endpoint,
    private readonly request: Pick<SubgraphRequest, 'kind' | 'signal'>,
    private readonly maxBytes: number,
    private readonly send: (handler: Dispatcher.DispatchHandler) => void,
  ) {
    this.received = new Promise((resolve, reject) => {
      this.resolve = resolve;
      this.reject = reject;
    });
    this.timer = setTimeout(() => this.fail(SubgraphError.timedOut(endpoint)), endpoint.timeoutMs);
    request.signal?.addEventListener('abort', this);
    if (request.signal?.aborted) this.handleEvent();
    else send(this);
  }

  /** The signal has aborted it. */
  handleEvent(): void {
    this.fail(SubgraphError.unreachable(this.endpoint, this.request.signal?.reason));
  }

  onRequestStart(controller: Controller): void {
    this.controller = controller;
    // It was given up while it waited for a connection, and must not run now.
    if (this.failure) controller.abort(this.failure);
  }

  onResponseStart(_controller: Controller, status: number, headers: Headers): void {
    this.status = status;
    this.headers = headers;
    this.checkSize(Number(headers['content-length']));
  }

  onResponseData(_controller: Controller, chunk: Buffer): void {
    this.chunks.push(chunk);
    this.checkSize((this.bytes += chunk.length));
  }

  onResponseEnd(): void {
    const { status, headers, chunks } = this;
    this.end();
    this.resolve({
      status,
      headers,
      body: chunks.length === 1 ? (chunks[0] as Buffer) : Buffer.concat(chunks),
    });
  }

  onResponseError(_controller: Controller, error: NodeJS.ErrnoException): void {
    this.controller = undefined;
    // A mutation may have run all the same.
    const mayRepeat = this.request.kind === 'query' && this.status === 0 && !this.failure;
    if (mayRepeat && CLOSED.includes(error.code ?? '') && this.retries++ < MAX_RETRIES) this.send(this);
    else this.fail(SubgraphError.unreachable(this.endpoint, error));
  }

  private checkSize(bytes: number): void {
    if (bytes > this.maxBytes)
      this.fail(new SubgraphError(this.endpoint, `sent more than limits.subgraphBytes (${this.maxBytes})`));
  }

  private fail(error: SubgraphError): void {
    if (this.failure) return;
    this.failure = error;
    this.end();
    this.reject(error);
    this.controller?.abort(error);
  }

  private end(): void {
    clearTimeout(this.timer);
    this.request.signal?.removeEventListener('abort', this);
  }
}
