import { cp, readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';

export interface Mutation {
  /** Below src/. */
  file: string;
  from: string;
  to: string;
}

/** Copies src/ into `dir` with one piece of text replaced, and returns the copy's path. */
export async function copyWith({ file, from, to }: Mutation, dir: string): Promise<string> {
  const copy = join(dir, 'src');
  await cp(join(__dirname, '../../src'), copy, { recursive: true });
  const parts = (await readFile(join(copy, file), 'utf8')).split(from);
  if (parts.length !== 2) {
    throw new Error(`Expected "${from}" once in src/${file}, but found it ${parts.length - 1} times.`);
  }
  await writeFile(join(copy, file), parts.join(to));
  return copy;
}
