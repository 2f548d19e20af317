import { readFileSync } from 'node:fs';
import { join } from 'node:path';

export interface QuickStart {
  /** What follows `npm install`. */
  packages: string[];
  program: string;
}

/** The README's quick start, so that what is tested is what users copy. */
export function readQuickStart(): QuickStart {
  const readme = readFileSync(join(__dirname, '../../README.md'), 'utf8');
  const section = extract(readme, /^## Quick start\n(.*?)(?=^## |$(?!\n))/ms, 'a "## Quick start" section');
  const commands = extract(section, /^```sh\n(.*?)^```/ms, 'an sh block in its quick start');
  const packages = extract(commands, /^npm install ([^#\n]+)/m, 'an npm install line in its quick start');
  return {
    packages: packages.trim().replace(/['"]/g, '').split(/\s+/),
    program: extract(section, /^```ts\n(.*?)^```/ms, 'a ts block in its quick start'),
  };
}

function extract(text: string, pattern: RegExp, what: string): string {
  const found = pattern.exec(text)?.[1];
  if (found === undefined) throw new Error(`README.md lacks ${what}.`);
  return found;
}
