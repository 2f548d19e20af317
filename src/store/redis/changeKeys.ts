/** What change feeds and queues keep goes this long after its last use. */
export const CHANGES_EXPIRY_MS = 7 * 24 * 3600 * 1000;

/** The Redis names of one namespace's feeds and queues. Users and later releases rely on them. */
export class ChangeKeys {
  readonly queue: string;
  readonly deadLetters: string;
  readonly group: string;

  constructor(private readonly namespace: string) {
    this.queue = `breakwater:{${namespace}}:queue`;
    this.deadLetters = `breakwater:{${namespace}}:dead`;
    this.group = `breakwater:${namespace}`;
  }

  position(key: string): string {
    return `breakwater:${this.namespace}:feed:{${key}}`;
  }
}
