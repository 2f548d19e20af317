import type { Connection } from './connection';

const KEYS_PER_SCAN = 200;
const MAX_EXAMPLES = 5;
const BIG_BYTES = 512 * 1024;
/** The log and the rest of the bookkeeping are large by design. */
const BIG_BOOKKEEPING_BYTES = 64 * 1024 * 1024;

export interface KeyGroup {
  count: number;
  readonly examples: { key: string; bytes: number | undefined }[];
}

/** One namespace's keys on one server. */
export interface KeySurvey {
  count: number;
  /** Undefined if the server refuses MEMORY USAGE. */
  bytes: number | undefined;
  readonly big: KeyGroup;
  readonly everlasting: KeyGroup;
  /** False if the scan stopped at its limit. */
  isComplete: boolean;
}

function add(group: KeyGroup, key: string, bytes: number | undefined): void {
  group.count++;
  group.examples.push({ key, bytes });
  group.examples.sort((a, b) => (b.bytes ?? 0) - (a.bytes ?? 0)).splice(MAX_EXAMPLES);
}

/** Looks at about `maxKeys` of the server's keys, a few at a time, so that it holds up nobody. */
export async function surveyKeys(
  connection: Connection,
  namespace: string,
  maxKeys: number,
): Promise<KeySurvey> {
  const bookkeeping = `breakwater:{${namespace}}:`;
  const survey: KeySurvey = {
    count: 0,
    bytes: 0,
    big: { count: 0, examples: [] },
    everlasting: { count: 0, examples: [] },
    isComplete: false,
  };
  const look = async (key: string): Promise<void> => {
    const [ttlMs, bytes] = await Promise.all([
      connection.call((client) => client.pttl(key)),
      survey.bytes === undefined
        ? undefined
        : connection.call((client) => client.memory('USAGE', key)).catch(() => (survey.bytes = undefined)),
    ]);
    if (bytes === null || ttlMs === -2) return;
    survey.count++;
    if (survey.bytes !== undefined) survey.bytes += bytes ?? 0;
    if ((bytes ?? 0) >= (key.startsWith(bookkeeping) ? BIG_BOOKKEEPING_BYTES : BIG_BYTES))
      add(survey.big, key, bytes);
    // The queue is written by other services, and must wait for its reader however long that takes.
    if (ttlMs === -1 && key !== `${bookkeeping}queue`) add(survey.everlasting, key, bytes);
  };

  let cursor = '0';
  for (let scanned = 0; scanned < maxKeys && !survey.isComplete; scanned += KEYS_PER_SCAN) {
    const [next, keys] = await connection.call((client) =>
      client.scan(cursor, 'MATCH', 'breakwater:*', 'COUNT', KEYS_PER_SCAN),
    );
    const ours = keys.filter(
      (key) => key.startsWith(bookkeeping) || key.startsWith(`breakwater:${namespace}:`),
    );
    await Promise.all(ours.map(look));
    cursor = next;
    survey.isComplete = next === '0';
  }
  return survey;
}
