// A card for each dispatcher: its load over the last minute, and its queue.

import {byId, count, html, show, span, svg} from './elements.js';

const samplesKept = 60;
const histories = new Map();

function track(one, now) {
  const history = histories.get(one.name) ?? {loads: [], rate: 0};
  histories.set(one.name, history);
  const busy = one.busy_seconds + one.turn_seconds;
  const passed = (now - history.at) / 1000;
  if (passed < 0.25) return history;
  if (history.at !== undefined) {
    history.loads.push(Math.min(1, Math.max(0, (busy - history.busy) / passed / Math.max(1, one.threads))));
    history.loads = history.loads.slice(-samplesKept);
    history.rate = Math.max(0, one.steps - history.steps) / passed;
  }
  return Object.assign(history, {at: now, busy, steps: one.steps});
}

function chart(loads) {
  const width = Math.max(loads.length - 1, 10);
  const left = width - (loads.length - 1);
  const line = loads.map((load, i) => `${left + i},${(1 - load).toFixed(3)}`).join(' ');
  return svg('svg', {class: 'chart', viewBox: `0 -0.06 ${width} 1.12`, preserveAspectRatio: 'none', 'aria-hidden': true},
    loads.length > 1 && [svg('polygon', {points: `${left},1 ${line} ${width},1`}), svg('polyline', {points: line})]);
}

const figure = (name, value, kind = '') => html('div', {class: kind}, html('dt', {}, name), html('dd', {}, value));

function card(one, history) {
  const queued = one.created + one.resuming;
  const load = history.loads.at(-1);
  return html('article', {class: one.blocked ? 'card blocked' : 'card'},
    html('h3', {}, html('span', {title: one.name}, one.name),
      html('small', {}, one.blocked ? 'blocked' : one.is_loop && 'loop')),
    one.measured && html('div', {class: 'load', title: 'How much of the time its threads are awake'},
      html('strong', {}, load === undefined ? '–' : `${Math.round(100 * load)}%`), chart(history.loads)),
    html('dl', {},
      figure('active', count(one.active)),
      figure('queued', count(queued), queued > 0 ? 'backlog' : ''),
      figure('suspended', count(one.suspended)),
      one.measured && figure('steps/s', count(history.rate)),
      one.is_loop && figure('lag', span(one.lag_seconds), one.lag_seconds >= 0.1 ? 'late' : ''),
      one.measured && !one.is_loop && [figure('threads', count(one.threads)), figure('steals', count(one.steals))]));
}

function alert(one) {
  return html('p', {class: 'alert'}, html('strong', {}, one.name), ` has been blocked for ${span(one.turn_seconds)}`,
    one.blocked_by && [' by ', html('strong', {}, one.blocked_by)], '. Nothing else on that loop can run.');
}

export function drawDispatchers(all) {
  const now = performance.now();
  show(byId('alerts'), all.filter((one) => one.blocked).map(alert));
  show(byId('dispatchers'), all.filter((one) => one.name !== 'heddle-inspect').map((one) => card(one, track(one, now))));
}
