// An ESLint rule that holds src/ to its layers. It resolves paths, which patterns on import text cannot:
// '../lock' is an area from one folder and a sibling file from another.
const path = require('node:path');

const byPackage = { type: 'object', additionalProperties: { type: 'string' } };

exports.layersRule = {
  meta: {
    type: 'problem',
    schema: [
      {
        type: 'object',
        properties: {
          root: { type: 'string' },
          rows: { type: 'array', items: { type: 'array', items: { type: 'string' } } },
          onlyIn: byPackage,
          notAbove: byPackage,
        },
        required: ['root', 'rows', 'onlyIn', 'notAbove'],
        additionalProperties: false,
      },
    ],
    messages: {
      unknownArea: '{{area}}/ has no row: add it to the layers in eslint.config.mjs.',
      outside: 'Source files cannot import from outside src/, which is all that gets built.',
      notAboveUs: '{{area}}/ may import only from the rows above it, and {{target}} is in none of them.',
      onlyIn: 'Only {{folder}}/ may import {{name}}.',
      notAbove: 'Nothing above {{folder}}/ may import {{name}}.',
    },
  },

  create(context) {
    const [{ root, rows, onlyIn, notAbove }] = context.options;
    const fromRoot = (file) => path.relative(root, file).replaceAll(path.sep, '/');
    const areaOf = (file) => file.split('/')[0];
    const rowOf = (area) => {
      const row = rows.findIndex((areas) => areas.includes(area));
      return row === -1 ? rows.length : row;
    };
    const file = fromRoot(context.filename);
    const area = file.includes('/') ? areaOf(file) : undefined;
    const row = rowOf(area);

    function checkFile(node) {
      const target = areaOf(fromRoot(path.resolve(path.dirname(context.filename), node.value)));
      if (target === '..') context.report({ node, messageId: 'outside' });
      else if (area !== undefined && target !== area && rowOf(target) >= row) {
        context.report({ node, messageId: 'notAboveUs', data: { area, target } });
      }
    }

    function checkPackage(node) {
      const matching = (table) => Object.entries(table).filter(([name]) => isWithin(node.value, name));
      for (const [name, folder] of matching(onlyIn)) {
        if (!isWithin(file, folder)) context.report({ node, messageId: 'onlyIn', data: { name, folder } });
      }
      for (const [name, folder] of matching(notAbove)) {
        if (row < rowOf(folder)) context.report({ node, messageId: 'notAbove', data: { name, folder } });
      }
    }

    return {
      Program(node) {
        if (area !== undefined && row === rows.length) {
          context.report({ node, messageId: 'unknownArea', data: { area } });
        }
      },
      'ImportDeclaration, ImportExpression, TSImportType, ExportAllDeclaration, ExportNamedDeclaration'({
        source,
      }) {
        if (typeof source?.value !== 'string') return;
        if (source.value.startsWith('.')) checkFile(source);
        else checkPackage(source);
      },
    };
  },
};

function isWithin(name, prefix) {
  return name === prefix || name.startsWith(`${prefix}/`);
}
