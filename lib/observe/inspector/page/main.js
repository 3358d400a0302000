// Chooses the view, and refreshes it once a second while the page can be seen.

import {byId} from './elements.js';
import * as loop from './loop.js';
import * as tasks from './tasks.js';
import * as timeline from './timeline.js';

const views = new Map(Object.entries({tasks, timeline, loop}));
let paused = false;
let timer;
let latest = 0;

const currentName = () => (views.has(location.hash.slice(1)) ? location.hash.slice(1) : 'tasks');

function setStatus(kind, text) {
  byId('status').className = kind;
  byId('status').textContent = text;
}

async function refresh() {
  clearTimeout(timer);
  const mine = ++latest;
  const began = performance.now();
  const slow = setTimeout(() => mine === latest && setStatus('lost', 'No answer yet: is this loop blocked?'), 1500);
  const view = views.get(currentName());
  try {
    const data = await view.load();
    if (mine !== latest) return;
    view.draw(data);
    setStatus(paused ? '' : 'live', paused ? 'Paused' : 'Live');
  } catch (error) {
    if (mine !== latest) return;
    setStatus('lost', `No connection: ${error.message}`);
  } finally {
    clearTimeout(slow);
  }
  // A large tree takes the program a while to list, so ask less often.
  if (!paused && !document.hidden) timer = setTimeout(refresh, Math.min(10000, Math.max(1000, 10 * (performance.now() - began))));
}

function openView() {
  for (const name of views.keys()) byId(`view-${name}`).hidden = name !== currentName();
  for (const link of document.querySelectorAll('nav a')) link.ariaCurrent = link.hash === `#${currentName()}` ? 'page' : null;
  refresh();
}

byId('pause').addEventListener('click', () => {
  paused = !paused;
  byId('pause').textContent = paused ? 'Resume' : 'Pause';
  if (!paused) return refresh();
  ++latest;
  clearTimeout(timer);
  setStatus('', 'Paused');
});
document.addEventListener('visibilitychange', () => document.hidden || paused || refresh());
window.addEventListener('hashchange', openView);
for (const view of views.values()) view.start(refresh);
openView();
