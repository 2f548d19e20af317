// A graphql-codegen plugin that exports an SDL file's text, so that the library reads no file at run time
// and survives bundlers.
const { readFileSync } = require('node:fs');

exports.plugin = (_schema, _documents, { file, exportName }) => {
  const escaped = readFileSync(file, 'utf8')
    .replaceAll('\r\n', '\n')
    .replace(/\\|`|\$\{/g, '\\$&');
  return `// Generated from ${file} by \`npm run codegen\`. Do not edit.
export const ${exportName}: string = \`${escaped}\`;
`;
};
