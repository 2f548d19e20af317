import type { Attributes, Tracer } from '../cache/tracer';
import type { Engine } from '../engine/engine';

/** OpenTelemetry's `SpanStatusCode.ERROR`. A status has no message here, since an origin's may quote data. */
const FAILED = { code: 2 };

/** Makes spans of what the engine does. They name fields, and never a key, a tag or a value. */
export function trace({ cache, deletes, locks }: Engine, tracer: Tracer): void {
  // Events come in the caller's async context, so a span that is made afterwards still finds its parent.
  const record = (name: string, tookMs: number, failed: boolean, attributes: Attributes): void => {
    const endedAt = Date.now();
    const span = tracer.startSpan(name, { attributes, startTime: endedAt - tookMs });
    if (failed) span.setStatus(FAILED);
    span.end(endedAt);
  };

  cache.events.on('read', ({ field, kind, reason, failed, tookMs }) => {
    record('breakwater.read', tookMs, failed, {
      'breakwater.field': field,
      'breakwater.outcome': kind.outcome,
      'breakwater.level': kind.level,
      'breakwater.reason': reason?.kind,
    });
  });
  deletes.events.on('fired', ({ source, tags, waitedMs, delivered }) => {
    record('breakwater.invalidate', waitedMs, !delivered, {
      'breakwater.source': source,
      'breakwater.tags': tags.length,
    });
  });
  locks.events.on('waited', (_name, waitMs) => {
    record('breakwater.lock.wait', waitMs, false, {});
  });

  // This one is active while it runs, so that the database's own spans fall under it.
  cache.monitor.aroundLoad = (field, cause, load) => {
    const attributes = { 'breakwater.field': field, 'breakwater.cause': cause };
    return tracer.startActiveSpan('breakwater.load', { attributes }, async (span) => {
      try {
        return await load();
      } catch (error) {
        span.setStatus(FAILED);
        throw error;
      } finally {
        span.end();
      }
    });
  };
}
