/** Every Redis name of one namespace. What one script touches shares a hash tag. */
export class Keys {
  readonly state: string;
  readonly log: string;
  readonly pending: string;
  readonly nulls: string;
  readonly broadcast: string;
  private readonly prefix: string;

  constructor(namespace: string) {
    this.prefix = `breakwater:${namespace}`;
    const bookkeeping = `breakwater:{${namespace}}`;
    this.state = `${bookkeeping}:state`;
    this.log = `${bookkeeping}:log`;
    this.pending = `${bookkeeping}:pending`;
    this.nulls = `${bookkeeping}:nulls`;
    this.broadcast = `${this.prefix}:all`;
  }

  inbox(member: string): string {
    return `${this.prefix}:to:${member}`;
  }

  entry(key: string): string {
    return `${this.prefix}:entry:{${key}}`;
  }

  claim(key: string): string {
    return `${this.prefix}:claim:{${key}}`;
  }

  handover(key: string): string {
    return `${this.prefix}:handover:{${key}}`;
  }

  /**
   * The lock, its fence counter, its queue, its waiters' places, and the mark of a void token. The first character
   * of the digest picks one of 64 slots. Locks there share a counter, which can therefore be kept for long.
   */
  lockKeys(key: string, token: string): string[] {
    const group = `${this.prefix}:lock:{${key.charAt(0)}}`;
    const lock = `${group}:${key}`;
    return [lock, `${group}:fence`, `${lock}:queue`, `${lock}:places`, `${group}:void:${token}`];
  }
}
