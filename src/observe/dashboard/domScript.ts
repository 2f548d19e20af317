/** Elements and figures. Strings go in through `append`, which takes them as text. */
export const DOM_SCRIPT = String.raw`
const $ = (id) => document.getElementById(id);

function el(name, className, ...children) {
  const node = document.createElement(name);
  if (className) node.className = className;
  node.append(...children.flat().filter((child) => child != null));
  return node;
}

/** What has not changed is left alone, so that a selection survives the next refresh. */
function fill(id, nodes) {
  const old = $(id).childNodes;
  if (old.length !== nodes.length || nodes.some((node, i) => !node.isEqualNode(old[i]))) $(id).replaceChildren(...nodes);
}

function say(id, tone, text) {
  $(id).className = tone;
  if ($(id).textContent !== text) $(id).textContent = text;
}

/** A column is [heading, cell of a row, class]. */
function table(id, rows, empty, columns) {
  if (rows.length === 0) return fill(id, [el('p', 'dim', empty)]);
  const head = el('tr', '', columns.map(([heading, , kind]) => el('th', kind, heading)));
  const body = rows.map((row) => el('tr', '', columns.map(([, cell, kind]) => el('td', kind, cell(row)))));
  fill(id, [el('table', '', el('thead', '', head), el('tbody', '', body))]);
}

const code = (text) => el('code', '', text);
const chip = (text) => el('span', 'tag', text);
const chips = (tags, more) => [...tags.map(chip), more > 0 ? el('span', 'dim', '+' + figure(more)) : null];
const figure = (n) => n.toLocaleString('en-US', { maximumFractionDigits: n < 10 ? 1 : 0 });
const count = (n, tone) => el('span', n === 0 ? 'dim' : tone, figure(n));
const plural = (n, noun) => figure(n) + ' ' + noun + (n === 1 ? '' : 's');
const percent = (part, whole) => (whole > 0 ? Math.floor((1000 * part) / whole) / 10 + '%' : '–');

function span(ms) {
  const [per, unit] = [[864e5, 'd'], [36e5, 'h'], [6e4, 'min'], [1e3, 's']].find(([per]) => ms >= per) ?? [];
  return unit ? Math.floor(ms / per) + ' ' + unit : figure(ms) + ' ms';
}

const ago = (ms) => (ms < 1000 ? 'now' : span(ms) + ' ago');

function bar(part, whole) {
  const filled = el('i');
  filled.style.width = (whole > 0 ? (100 * part) / whole : 0) + '%';
  return el('span', 'bar', filled);
}
`;
