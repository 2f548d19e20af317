import type { Finding, Severity } from '../finding';

/** What the doctor has to say of one server, or of the fleet. */
export class Checkup {
  readonly facts: [name: string, value: string][] = [];
  readonly findings: Finding[] = [];

  constructor(readonly name: string) {}

  find(severity: Severity, title: string, detail: string, fix: string): void {
    this.findings.push({ severity, title, detail, fix });
  }

  unchecked(what: string, command: string, cause: string): void {
    const fix = `Run the doctor as a user who may run ${command}, or look in your provider's console.`;
    this.find('notice', `Not checked: ${what}`, cause, fix);
  }
}

export function size(bytes: number): string {
  const power = Math.min(3, Math.floor(Math.log2(Math.max(1, bytes)) / 10));
  return `${Number((bytes / 1024 ** power).toFixed(1))} ${['B', 'KiB', 'MiB', 'GiB'][power]}`;
}
