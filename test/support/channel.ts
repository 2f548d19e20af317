/** What one end offers. Arguments and results cross as structured clones. */
export type Methods<T> = { [Name in keyof T]: (...args: any[]) => unknown };

/** The other end's methods, as called from this one. */
export type Remote<T> = {
  [Name in keyof T]: T[Name] extends (...args: infer Args) => infer Result
    ? (...args: Args) => Promise<Awaited<Result>>
    : never;
};

/** A child process as its parent sees it, or `process` in the child. */
export interface Port {
  send(message: Message, sent: (error: Error | null) => void): unknown;
  on(event: 'message', listener: (message: any) => void): unknown;
  on(event: 'disconnect', listener: () => void): unknown;
}

type Message =
  | { kind: 'call'; id: number; method: string; args: unknown[] }
  | { kind: 'result'; id: number; value: unknown }
  | { kind: 'error'; id: number; error: object };

/** The other process ended before it replied. The call may or may not have run. */
export class ChannelClosedError extends Error {
  override readonly name = 'ChannelClosedError';
}

/** A clone of an error would lose `extensions`, which holds its code. */
function describe(thrown: any): object {
  const { name = 'Error', message = String(thrown), stack, extensions } = thrown ?? {};
  return { name, message, stack, extensions };
}

/** Answers the other end's calls with `local`, and returns its methods. */
export function openChannel<Other>(port: Port, local: object): Remote<Other> {
  const pending = new Map<number, { resolve(value: unknown): void; reject(error: Error): void }>();
  let nextId = 0;

  const take = (id: number) => {
    const call = pending.get(id);
    pending.delete(id);
    return call;
  };
  const fail = (id: number) =>
    take(id)?.reject(new ChannelClosedError('The other process ended before it replied.'));

  const answer = async (id: number, name: string, args: unknown[]) => {
    // A caller that has gone needs no reply.
    const reply = (message: Message) => port.send(message, () => {});
    try {
      const method: unknown = Reflect.get(local, name);
      if (typeof method !== 'function') throw new Error(`The other process has no method "${name}".`);
      reply({ kind: 'result', id, value: await method.apply(local, args) });
    } catch (error) {
      reply({ kind: 'error', id, error: describe(error) });
    }
  };

  port.on('message', (message: Message) => {
    if (message.kind === 'call') void answer(message.id, message.method, message.args);
    else if (message.kind === 'result') take(message.id)?.resolve(message.value);
    else take(message.id)?.reject(Object.assign(new Error(), message.error));
  });
  port.on('disconnect', () => {
    for (const id of pending.keys()) fail(id);
  });

  const call = (method: string, args: unknown[]) =>
    new Promise((resolve, reject) => {
      const id = nextId++;
      port.send({ kind: 'call', id, method, args }, (error) => error && fail(id));
      pending.set(id, { resolve, reject });
    });

  return new Proxy({} as Remote<Other>, {
    // With a `then`, it would pass for a promise.
    get: (_, method) =>
      typeof method === 'string' && method !== 'then'
        ? (...args: unknown[]) => call(method, args)
        : undefined,
  });
}
