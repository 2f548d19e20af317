export interface Logger {
  info(message: string): void;
  warn(message: string): void;
}

export class Reporter {
  private readonly said = new Set<string>();

  constructor(private readonly logger: Logger) {}

  info(message: string): void {
    this.say('info', message);
  }

  warn(message: string): void {
    this.say('warn', message);
  }

  /** Topics come from the schema, never from requests, which bounds the set. */
  warnOnce(topic: string, message: string): void {
    if (this.said.has(topic)) return;
    this.said.add(topic);
    this.warn(message);
  }

  private say(level: keyof Logger, message: string): void {
    try {
      this.logger[level](`breakwater: ${message}`);
    } catch {
      // Reports are made in the middle of following the log, which a broken logger must not stop.
    }
  }
}
