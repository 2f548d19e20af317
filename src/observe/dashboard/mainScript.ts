/** Signing in, polling and the two forms. */
export const MAIN_SCRIPT = String.raw`
const base = location.origin + location.pathname.replace(/\/?$/, '/');
const main = document.querySelector('main');
const storageKey = 'breakwater ' + base;
let token = sessionStorage.getItem(storageKey);
let timer;
let turn = 0;

async function call(name, body) {
  const response = await fetch(base + name, {
    method: body ? 'POST' : 'GET',
    headers: { authorization: 'Bearer ' + token, 'content-type': 'application/json' },
    body: JSON.stringify(body),
    signal: AbortSignal.timeout(body ? 60000 : 5000),
  });
  const result = await response.json();
  if (!response.ok) throw Object.assign(new Error(result.error), { status: response.status });
  return result;
}

function showSignedIn(isSignedIn) {
  main.hidden = $('sign-out').hidden = $('namespace').hidden = !isSignedIn;
  $('sign-in').hidden = isSignedIn;
}

function signOut(reason = '') {
  turn++;
  token = null;
  sessionStorage.removeItem(storageKey);
  showSignedIn(false);
  say('status', '', '');
  say('sign-in-result', 'bad', reason);
  $('header').value = '';
  $('token').focus();
}

async function refresh() {
  clearTimeout(timer);
  if (!token) return;
  const own = ++turn;
  try {
    const state = await call('state');
    if (own !== turn) return;
    showSignedIn(true);
    main.className = '';
    showState(state);
  } catch (error) {
    if (own !== turn) return;
    if (error.status === 401) return signOut('That token is wrong.');
    if (error.status === 404) return signOut(error.message);
    main.className = 'stale';
    say('status', 'bad', 'No answer from the server. Trying again.');
  }
  timer = setTimeout(refresh, document.hidden ? 10000 : 1000);
}

function signIn(given) {
  if (!/^[ -~]+$/.test(given)) return signOut('That token is wrong.');
  token = given;
  sessionStorage.setItem(storageKey, token);
  return refresh();
}

/** The fragment never reaches a server. It is taken out of the address, and so of the history. */
function start() {
  const given = new URLSearchParams(location.hash.slice(1).replaceAll('+', '%2B')).get('token');
  if (given === null) return token ? refresh() : signOut();
  history.replaceState(null, '', base.slice(0, -1) + (location.pathname.endsWith('/') ? '/' : ''));
  return signIn(given);
}

function onSubmit(id, act) {
  $(id).addEventListener('submit', async (event) => {
    event.preventDefault();
    const button = $(id).querySelector('button');
    button.disabled = true;
    await act().catch((error) => say(id + '-result', 'bad', error.message));
    button.disabled = false;
  });
}

onSubmit('sign-in', async () => {
  const given = $('token').value.trim();
  $('token').value = '';
  await signIn(given);
});

onSubmit('invalidate', async () => {
  const tag = $('tag').value.trim();
  say('invalidate-result', '', '');
  if (!tag.includes(':') && !confirm('"' + tag + '" names no single entity, and may drop many entries. Go on?')) return;
  await call('invalidation', { tags: [tag] });
  say('invalidate-result', 'good', 'Invalidated ' + tag + '.');
  await refresh();
});

onSubmit('explain', async () => {
  fill('explanation', []);
  const [, name, value] = /^([\w-]+): *(.*)$/.exec($('header').value.trim()) ?? [];
  if ($('header').value && !name) throw new Error('Write the header as name: value.');
  const variables = JSON.parse($('variables').value || '{}');
  showExplanation(await call('explain', { query: $('query').value, variables, headers: name && { [name]: value } }));
});

$('sign-out').addEventListener('click', () => signOut());
addEventListener('hashchange', start);
document.addEventListener('visibilitychange', refresh);
start();
`;
