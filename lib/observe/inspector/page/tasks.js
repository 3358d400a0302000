// The tree of scopes and jobs.

import {drawDispatchers} from './dispatchers.js';
import {ask, byId, count, counted, fileAndLine, html, show} from './elements.js';

const mostRows = 2000;
const deepestIndent = 24;
const opened = new Set();
const folded = new Set();
let groups = [];

function toggle(set, key) {
  if (!set.delete(key)) set.add(key);
  drawTree();
}

// A key that stays the same from one snapshot to the next, and is short however deep the group is.
function keyOf(group, parentKey) {
  const text = [parentKey, group.title, group.scope?.index, group.stack.map((place) => place.line)].join('|');
  let hash = 0;
  for (let i = 0; i < text.length; ++i) hash = (Math.imul(hash, 31) + text.charCodeAt(i)) | 0;
  return String(hash);
}

function framesOf(group) {
  const own = group.stack.filter((place) => !place.in_heddle);
  return byId('internals').checked || own.length === 0 ? group.stack : own;
}

// A job of heddle's own, such as an HTTP connection's, with no name and none of the program's code on its stack.
const isInternal = (group) =>
  group.title === group.function && group.stack.length > 0 && group.stack.every((place) => place.in_heddle);

const valuesOf = (job) => Object.entries(job.values).map(([key, text]) => `${key}=${text}`);

const indent = (level) => ({'--level': Math.min(level, deepestIndent)});

function details(group, level) {
  const known = group.jobs.map((job) => [job.name !== group.title && job.name, ...valuesOf(job)].filter(Boolean).join('  ')).filter(Boolean);
  const more = group.count - group.jobs.length;
  return html('div', {class: 'details', style: indent(level)},
    html('ol', {class: 'stack'}, framesOf(group).map((place) => html('li', {class: place.in_heddle ? 'quiet' : ''},
      html('span', {}, place.function), html('span', {class: 'quiet'}, `${place.file}:${place.line}`))),
    group.stack.length === 0 && html('li', {class: 'quiet'}, group.state === 'created' ? 'It has not started.' : 'No stack to show.')),
    known.length > 0 && html('ul', {class: 'members'},
      known.map((text) => html('li', {}, text)),
      more > 0 && html('li', {class: 'quiet'}, `and ${count(more)} more`)));
}

function jobRow(group, parent, {key, level}, hasChildren) {
  const [place] = framesOf(group);
  const inherited = new Set(parent?.jobs.flatMap(valuesOf));
  const values = group.count === 1 ? valuesOf(group.jobs[0]).filter((text) => !inherited.has(text)) : [];
  const fold = (event) => {
    event.stopPropagation();
    toggle(folded, key);
  };
  return html('div', {class: group.holder ? 'row holder' : 'row job', click: () => group.holder || toggle(opened, key)},
    html('span', {class: 'name', style: indent(level)},
      hasChildren
        ? html('button', {class: 'fold', 'aria-label': 'Children', 'aria-expanded': !folded.has(key), 'data-key': `fold${key}`, click: fold})
        : html('span', {class: 'fold'}),
      html(group.holder ? 'span' : 'button', {class: 'title', title: group.title, 'data-key': key}, group.title),
      group.count > 1 && html('span', {class: 'times'}, `× ${count(group.count)}`),
      values.map((text) => html('span', {class: 'value', title: text}, text))),
    !group.holder && [
      html('span', {}, html('span', {class: `state ${group.state}`}, group.state),
        group.cancelling && html('span', {class: 'state cancelling'}, 'cancelling')),
      html('span', {}, group.dispatcher),
      html('span', {}, group.waits_for),
      html('span', {class: place?.in_heddle ? 'code quiet' : 'code', title: place ? `${place.function} at ${place.file}` : ''},
        place && fileAndLine(place))]);
}

function drawTree() {
  const rows = [];
  const places = [];
  let skipped = 0;
  let i = 0;
  for (; i < groups.length && rows.length < mostRows; ++i) {
    const group = groups[i];
    const parent = groups[group.parent];
    const above = places[group.parent];
    // A holder stands for its one scope.
    const showsScope = parent !== undefined && !parent.holder && !above.skipped;
    const here = {key: keyOf(group, above?.key), level: above ? above.level + (showsScope ? 2 : 1) : 0};
    here.hidden = above !== undefined && (above.hidden || folded.has(above.key));
    here.skipped = !byId('internals').checked && isInternal(group);
    places.push(here);
    if (here.skipped) {
      here.level = above.level;
      skipped += group.count;
    }
    if (here.hidden || here.skipped) continue;

    const scope = `${group.scope?.kind} ${group.scope?.index}`;
    if (showsScope && above.scope !== scope) {
      above.scope = scope;
      rows.push(html('div', {class: 'row holder'},
        html('span', {class: 'name', style: indent(here.level - 1)}, html('span', {class: 'fold'}), group.scope.kind)));
    }
    rows.push(jobRow(group, parent, here, groups[i + 1]?.parent === i));
    if (!group.holder && opened.has(here.key) !== byId('all-stacks').checked) rows.push(details(group, here.level));
  }
  if (i < groups.length) rows.push(html('p', {class: 'empty'}, `${counted(groups.length - i, 'more group')}: use the filter to see them.`));
  if (skipped > 0) rows.push(html('p', {class: 'footnote quiet'}, `Not shown: ${counted(skipped, 'job')} of heddle's own.`));
  if (groups.length === 0) rows.push(html('p', {class: 'empty'}, 'No task matches this filter.'));
  show(byId('tree'), rows);
}

export const load = () => ask(`tasks?filter=${encodeURIComponent(byId('filter').value.trim())}`);

export function draw(snapshot) {
  groups = snapshot.tasks;
  const shown = groups.reduce((sum, group) => sum + (group.holder ? 0 : group.count), 0);
  byId('job-count').textContent = (shown < snapshot.job_count ? `${count(shown)} of ` : '') + counted(snapshot.job_count, 'job');
  drawDispatchers(snapshot.dispatchers);
  drawTree();
}

export function start(refresh) {
  let typing;
  byId('filter').addEventListener('input', () => {
    clearTimeout(typing);
    typing = setTimeout(refresh, 150);
  });
  byId('internals').addEventListener('change', drawTree);
  byId('all-stacks').addEventListener('change', () => {
    opened.clear();
    drawTree();
  });
}
