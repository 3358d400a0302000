// The recorded requests, and one of them in detail.

import {ask, byId, count, counted, fileAndLine, html, show, span} from './elements.js';
import {drawLanes} from './lanes.js';

let trace = {requests: [], threads: []};
let chosen;  // Kept here, since under load it soon leaves the list of the latest.

function choose(key) {
  chosen = {request: trace.requests.find((one) => one.key === key), threads: trace.threads};
  drawRequests();
}

function stepTable(request, threads) {
  const start = request.steps[0].ready;
  const waited = (step) => {
    if (step.previous === null) return 'first step';
    const before = request.steps[step.previous];
    if (step.waited_for) return `${step.waited_for}, ${span(step.ready - before.end)}`;
    return before.thread === step.thread ? 'a yield' : 'a hop';
  };
  const cells = (tag, texts) => html('tr', {}, texts.map((text) => html(tag, {}, text)));
  return html('table', {},
    html('thead', {}, cells('th', ['Step', 'At', 'Task', 'Thread', 'After', 'Resuming', 'Active', 'Resumed at'])),
    html('tbody', {}, request.steps.map((step, i) => cells('td', [
      String(i + 1), span(step.begin - start), request.tasks[step.task].title, threads[step.thread], waited(step),
      span(step.begin - step.ready), span(step.end - step.begin), step.resumed_at && fileAndLine(step.resumed_at)]))));
}

function detail({request, threads}) {
  request.tasks.forEach((task, i) => {
    task.title = task.name && (i === 0 || task.name !== request.name) ? task.name : task.function;
  });
  const cut = request.step_count > request.steps.length ? `, of which the first ${count(request.steps.length)} are shown` : '';
  const used = new Set(request.steps.map((step) => step.thread)).size;
  return [
    html('div', {class: 'caption'},
      html('h2', {}, request.name || 'A request'), html('span', {class: 'value'}, `request_id=${request.id}`),
      html('span', {class: 'quiet grows'}, `${span(request.seconds)} on ${counted(used, 'thread')} in ${counted(request.step_count, 'step')}${cut}`),
      ['active', 'suspended', 'resuming'].map((state) => html('span', {class: `state ${state}`}, state))),
    drawLanes(request, threads, Math.max(560, byId('timeline').clientWidth - 32), byId('true-scale').checked),
    stepTable(request, threads)];
}

function drawRequests() {
  const [newest] = trace.requests;
  const shown = chosen ?? (newest && {request: newest, threads: trace.threads});
  show(byId('requests'), trace.requests.map((one) => html('button',
    {'aria-pressed': one.key === shown.request.key, 'data-key': one.key, click: () => choose(one.key)},
    html('span', {}, one.name || 'A request'), html('span', {}, span(one.seconds)), html('small', {}, one.id))));
  const advice = trace.recording ? 'Recording. Send the program a request.' : 'Press Record, then send the program a request, to see it cross threads.';
  show(byId('timeline'), shown ? detail(shown) : [html('p', {class: 'empty'}, advice)]);
}

export const load = () => ask('requests');

export function draw(data) {
  trace = data;
  const fresher = trace.requests.find((one) => one.key === chosen?.request.key);
  if (fresher?.step_count > chosen?.request.step_count) chosen = {request: fresher, threads: trace.threads};
  byId('record').textContent = trace.recording ? 'Stop' : 'Record';
  byId('record').classList.toggle('recording', trace.recording);
  byId('trace-summary').textContent = trace.step_count === 0 ? 'Nothing recorded' :
    `${counted(trace.request_count, 'request')} and ${counted(trace.step_count, 'step')}${trace.wrapped ? '; older ones have made room' : ''}`;
  drawRequests();
}

export function start(refresh) {
  byId('record').addEventListener('click', () => {
    if (!trace.recording) chosen = undefined;
    ask('trace', trace.recording ? 'DELETE' : 'PUT').then(refresh, refresh);
  });
  byId('true-scale').addEventListener('change', drawRequests);
  window.addEventListener('resize', drawRequests);
}
