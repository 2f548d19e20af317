/** Draws a `State`, and an explanation. */
export const VIEW_SCRIPT = String.raw`
function showTiles({ series, members, findings }) {
  const recent = series.slice(0, 5);
  const [reads, answered, loads] = [0, 1, 2].map((i) => recent.reduce((sum, point) => sum + point[i], 0) / (recent.length || 1));
  const open = findings.filter(({ endedMs }) => endedMs === 0);
  const tile = (name, value, tone) => el('div', 'card', el('span', 'dim', name), el('b', tone, value));
  fill('tiles', [
    tile('Hit rate', percent(answered, reads)),
    tile('Reads a second', figure(reads)),
    tile('Origin loads a second', figure(loads)),
    tile('Instances', figure(members.length)),
    tile('Open findings', figure(open.length), open.some(({ severity }) => severity !== 'notice') ? 'warn' : ''),
  ]);
  document.title = (open.length > 0 ? '(' + open.length + ') ' : '') + 'Breakwater';
}

function showFindings({ findings, members }) {
  const cards = findings.map(({ severity, title, detail, fix, endedMs, instances }) => {
    const when = endedMs === 0 ? 'now' : 'ended ' + span(Math.max(1000, endedMs)) + ' ago';
    const where = members.length > 1 ? ', on ' + plural(instances, 'instance') : '';
    return el('article', 'card finding ' + (endedMs === 0 ? severity : 'ended'),
      el('h3', '', el('span', 'severity', severity), title, el('small', '', when + where)),
      el('p', '', detail),
      el('p', 'dim', el('b', '', 'Fix: '), fix));
  });
  const calm = el('div', 'card finding', el('b', '', 'No findings. '),
    el('span', 'dim', 'No penetration, hot key or avalanche in the last 15 minutes.'));
  fill('findings', cards.length > 0 ? cards : [calm]);
}

function showCharts({ series }) {
  const loads = series.map((point) => point[2]);
  const rates = series.map(([reads, answered]) => (reads > 0 ? Math.min(100, (100 * answered) / reads) : null));
  chart('hit-chart', rates, 100, (value) => percent(value, 100));
  chart('load-chart', loads, roundUp(Math.max(10, ...loads)), figure);
}

function showTables({ fields, invalidations, hotKeys, hotTags, locks, members }) {
  const answered = (row) => row.hits + row.joined + row.absent;
  table('fields', fields.map(([field, counts]) => ({ field, ...counts })), 'No cached field has been read.', [
    ['Field', (row) => code(row.field)],
    ['Hit rate', (row) => [percent(answered(row), row.reads), bar(answered(row), row.reads)], 'number'],
    ['Reads', (row) => count(row.reads), 'number'],
    ['Hits', (row) => count(row.hits), 'number'],
    ['Misses', (row) => count(row.misses), 'number'],
    ['Joined', (row) => count(row.joined), 'number'],
    ['Refused', (row) => count(row.absent + row.overloaded), 'number'],
    ['Bypassed', (row) => count(row.bypassed), 'number'],
    ['Failed loads', (row) => count(row.failures, 'bad'), 'number'],
    ['Origin time', (row) => (row.loads > 0 ? span(row.originMs / row.loads) : '–'), 'number'],
  ]);
  table('invalidations', invalidations, 'Nothing has been invalidated.', [
    ['When', (row) => ago(row.agoMs)],
    ['By', (row) => code(row.source)],
    ['Tags', (row) => chips(row.tags, row.tagCount - row.tags.length), 'loose'],
    ['Times', (row) => figure(row.times), 'number'],
    ['Wait', (row) => (row.delivered ? span(row.waitedMs) : el('span', 'warn', 'was queued')), 'number'],
  ]);
  table('hot-keys', hotKeys, 'No key stands out.', [
    ['Field', (row) => code(row.field)],
    ['Holds', (row) => row.tag && chip(row.tag), 'loose'],
    ['Key', (row) => el('code', 'dim', row.id)],
    ['Reads', (row) => '≈ ' + figure(row.reads), 'number'],
  ]);
  table('hot-tags', hotTags, 'No tag has been fired.', [
    ['Tag', ([tag]) => chip(tag), 'loose'],
    ['Fired', ([, fired]) => figure(fired), 'number'],
  ]);
  table('locks', locks, 'No lock is held.', [
    ['Lock', (row) => chip(row.name), 'loose'],
    ['Instance', (row) => row.member],
    ['Held', (row) => span(row.heldMs), 'number'],
  ]);
  table('members', members, '', [
    ['Instance', (row) => row.name],
    ['State', healthOf, 'loose'],
    ['Up', (row) => span(row.upMs), 'number'],
    ['Log lag', (row) => span(row.lagMs), 'number'],
    ['L1', (row) => figure(row.l1Bytes / 2 ** 20) + ' MiB', 'number'],
  ]);
}

function healthOf({ ageMs, inOutage, queuedTags, openBreakers }) {
  if (ageMs > 3000) return el('span', 'warn', 'silent for ' + span(ageMs));
  if (inOutage) return el('span', 'bad', 'no Redis, ' + plural(queuedTags, 'tag') + ' queued');
  if (openBreakers.length > 0) return el('span', 'bad', 'breaker open: ' + openBreakers.join(', '));
  return el('span', 'good', 'well');
}

function showState(state) {
  say('namespace', 'tag', state.namespace);
  if (state.redis === 'down') say('status', 'bad', 'Redis is out of reach: this instance only');
  else say('status', 'good', state.redis === 'up' ? 'Live' : 'Live, one process with no Redis');
  for (const show of [showTiles, showFindings, showCharts, showTables]) show(state);
}

function showExplanation({ reads, omittedReads = 0, errors, tookMs }) {
  const failures = errors.map(({ path, code, message }) => message ?? (code ?? 'An error') + ' at ' + path.join('.') + '.');
  const summary = plural(reads.length + omittedReads, 'cached read') + ' in ' + span(tookMs) + '.';
  say('explain-result', errors.length > 0 ? 'bad' : 'dim', [summary, ...failures].join(' '));
  const why = ({ reason, invalidatedBy }) => (invalidatedBy ? ['invalidated by ', chip(invalidatedBy)] : [reason]);
  table('explanation', reads, 'The query reached no cached field.', [
    ['Field', (row) => code(row.field)],
    ['Path', (row) => el('span', 'dim', row.path?.join('.'))],
    ['Outcome', (row) => [el('b', row.outcome === 'hit' ? 'good' : 'warn', row.outcome), ' ', el('span', 'dim', row.level)]],
    ['Why', why],
    ['Age', (row) => (row.age === undefined ? '–' : span(row.age * 1000))],
    ['Scope', (row) => row.scope],
    ['Tags', (row) => chips(row.tags, row.omittedTags), 'loose'],
  ]);
}
`;
