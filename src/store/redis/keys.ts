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

  lock(key: string): string {
    return `${this.prefix}:lock:{${key}}`;
  }

  fence(key: string): string {
    return `${this.prefix}:fence:{${key}}`;
  }
}
