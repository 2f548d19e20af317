export interface Logger {
  info(message: string): void;
  warn(message: string): void;
}

export class Reporter {
  private readonly said = new Set<string>();

  constructor(private readonly logger: Logger) {}

  info(message: string): void {
    this.logger.info(`breakwater: ${message}`);
  }

  warn(message: string): void {
    this.logger.warn(`breakwater: ${message}`);
  }

  /** Topics come from the schema, never from requests, which bounds the set. */
  warnOnce(topic: string, message: string): void {
    if (this.said.has(topic)) return;
    this.said.add(topic);
    this.warn(message);
  }
}
