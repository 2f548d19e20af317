import { execFileSync } from 'node:child_process';
import { join } from 'node:path';

const cases: [file: string, code: string, mistakes: string[]][] = [
  ['cache/a.ts', `import '../support/clock'; import './lock'; import 'lru-cache';`, []],
  ['store/redis/scripts/a.ts', `import 'ioredis'; import '../../store';`, []],
  ['directives/a.ts', `import 'graphql'; import '@graphql-tools/utils';`, []],
  ['index.ts', `export * from './apollo/plugin'; import 'graphql';`, []],
  ['store/memory/a.ts', `import '../../cache/entry';`, ['notAboveUs']],
  ['lock/a.ts', `import '../invalidation/log';`, ['notAboveUs']],
  ['cache/a.ts', `export { a } from '../index';`, ['notAboveUs']],
  ['cache/a.ts', `await import('../directives/policy');`, ['notAboveUs']],
  ['store/memory/a.ts', `import type { Redis } from 'ioredis';`, ['onlyIn']],
  ['index.ts', `type A = import('ioredis').Redis;`, ['onlyIn']],
  ['support/a.ts', `import 'graphql/error';`, ['notAbove']],
  ['cache/a.ts', `import '@graphql-tools/utils';`, ['notAbove']],
  ['index.ts', `import '../test/support/redis';`, ['outside']],
  ['utils/a.ts', `export {};`, ['unknownArea']],
];

// In a process of its own, because ESLint loads its configuration with import(), which jest does not support.
const LINT = `
  import { ESLint } from 'eslint';
  const eslint = new ESLint({
    overrideConfig: { languageOptions: { parserOptions: { project: false } } },
    ruleFilter: ({ ruleId }) => ruleId === 'breakwater/layers',
  });
  const found = [];
  for (const [file, code] of JSON.parse(process.argv[1])) {
    const [{ messages }] = await eslint.lintText(code, { filePath: 'src/' + file });
    found.push([file, code, messages.map(({ messageId, message }) => messageId ?? message)]);
  }
  console.log(JSON.stringify(found));
`;

it('reports the imports that break the layers, and no others', () => {
  const found = execFileSync(
    process.execPath,
    ['--input-type=module', '--eval', LINT, JSON.stringify(cases)],
    {
      cwd: join(__dirname, '../..'),
      encoding: 'utf8',
    },
  );
  expect(JSON.parse(found)).toEqual(cases);
});
