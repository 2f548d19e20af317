import { now, type Span } from './history';

const TICK_MS = 10;
const NOTICED_MS = 20;

/** Reports each time that this process's event loop did not turn. Returns the way to stop. */
export function meterStalls(report: (stall: Span) => void): () => void {
  let dueMs = now() + TICK_MS;
  const timer = setInterval(() => {
    const nowMs = now();
    if (nowMs - dueMs > NOTICED_MS) report({ fromMs: dueMs, toMs: nowMs });
    dueMs = nowMs + TICK_MS;
  }, TICK_MS);
  return () => clearInterval(timer);
}
