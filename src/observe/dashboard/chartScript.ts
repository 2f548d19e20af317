import { SERIES_LENGTH } from '../fleet/report';

export const CHART_SCRIPT = String.raw`
function shape(name, attributes, ...children) {
  const node = document.createElementNS('http://www.w3.org/2000/svg', name);
  for (const [key, value] of Object.entries(attributes)) node.setAttribute(key, value);
  node.append(...children);
  return node;
}

function roundUp(value) {
  const power = 10 ** Math.floor(Math.log10(value));
  return [1, 2, 4, 6, 8, 10].find((step) => step * power >= value) * power;
}

/** One value a second, the newest first. A null leaves a gap. */
function chart(id, values, top, label) {
  const { width, height } = $(id).getBoundingClientRect();
  const seconds = values.length > 60 ? ${SERIES_LENGTH} : 60;
  const [left, right, above, below] = [44, width - 2, 8, height - 20];
  const step = (right - left) / seconds;
  const x = (age) => right - age * step;
  const y = (value) => below - ((below - above) * value) / top;

  const grid = [0, top / 2, top].flatMap((value) => [
    shape('line', { x1: left, x2: right, y1: y(value), y2: y(value) }),
    shape('text', { x: left - 8, y: y(value) + 4, 'text-anchor': 'end' }, label(value)),
  ]);
  const times = ['end', 'middle', 'middle', 'start'].map((anchor, i) =>
    shape('text', { x: x((i * seconds) / 3), y: height - 3, 'text-anchor': anchor }, ago((i * seconds * 1000) / 3)),
  );
  const runs = [[]];
  values.forEach((value, age) => (value === null ? runs.push([]) : runs.at(-1).push([x(age), y(value)])));
  const curves = runs.filter((run) => run.length > 0).flatMap((run) => {
    const path = 'M' + run[0] + 'L' + run.join('L');
    return [
      shape('path', { class: 'area', d: path + 'V' + below + 'H' + run[0][0] + 'Z' }),
      shape('path', { class: 'curve', d: path }),
    ];
  });
  const hints = values.flatMap((value, age) => {
    const box = { x: x(age) - step / 2, y: above, width: step, height: below - above };
    return value === null ? [] : shape('rect', box, shape('title', {}, label(value) + ', ' + ago(age * 1000)));
  });
  fill(id, [...grid, ...times, ...curves, ...hints]);
}
`;
