import { setTimeout as sleep } from 'node:timers/promises';

const TIMEOUT_MS = 20_000;

/** Resolves with the first truthy result of `check`, for state that a server does not announce. */
export async function pollUntil<T>(what: string, check: () => Promise<T | false | undefined>): Promise<T> {
  const deadline = Date.now() + TIMEOUT_MS;
  for (;;) {
    const result = await check();
    if (result) return result;
    if (Date.now() > deadline) throw new Error(`Waited ${TIMEOUT_MS} ms in vain for ${what}.`);
    await sleep(20);
  }
}
