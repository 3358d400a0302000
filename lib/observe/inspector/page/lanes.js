// Draws one request: a lane for each thread with arrows between them, and a lane for each task with its states.

import {fileAndLine, span, svg} from './elements.js';

const labelWidth = 150;
const laneHeight = 34;
const barHeight = 20;
const headingHeight = 30;
const characterWidth = 6.4;

// A step of microseconds would vanish beside a wait of seconds. So unless the scale is true, each interval between two
// events gets room by the cube root of its length.
function makeScale(steps, width, isTrue) {
  const times = [...new Set(steps.flatMap((step) => [step.ready, step.begin, step.end]))].sort((a, b) => a - b);
  const offsets = new Map();
  let total = 0;
  times.forEach((time, i) => {
    const gap = i === 0 ? 0 : time - times[i - 1];
    offsets.set(time, total += isTrue ? gap : Math.cbrt(gap));
  });
  return {times, x: (time) => labelWidth + (width - labelWidth - 4) * offsets.get(time) / (total || 1)};
}

const fitting = (texts, width) => texts.find((text) => text.length * characterWidth + 4 <= width);

function bar(kind, left, right, middle, texts, hint) {
  const width = Math.max(2, right - left);
  const height = kind === 'active' ? barHeight : barHeight - 4;
  return svg('g', {class: `bar ${kind}`}, svg('title', {}, hint),
    svg('rect', {x: left, y: middle - height / 2, width, height, rx: 3}),
    svg('text', {x: left + width / 2, y: middle}, fitting(texts, width)));
}

function lane(name, middle, width) {
  const shortName = name.length > 21 ? `${name.slice(0, 20)}…` : name;
  return [svg('text', {class: 'lane', x: 0, y: middle}, svg('title', {}, name), shortName),
    svg('line', {class: 'rule', x1: labelWidth, x2: width, y1: middle, y2: middle})];
}

function axis(scale, width, height) {
  let free = 0;
  return scale.times.map((time) => {
    const x = scale.x(time);
    if (x < free || x > width - 50) return null;
    free = x + 90;
    return [svg('line', {class: 'rule tick', x1: x, x2: x, y1: 4, y2: height}),
      svg('text', {class: 'note', x: x + 4, y: 10}, time === scale.times[0] ? '0' : span(time - scale.times[0]))];
  });
}

function arrow(x1, y1, x2, y2) {
  const side = Math.sign(y2 - y1) * barHeight / 2;
  const [from, to, middle] = [y1 + side, y2 - side, (y1 + y2) / 2];
  return svg('path', {class: 'arrow', d: `M${x1},${from} C${x1},${middle} ${x2},${middle - side} ${x2},${to}`, 'marker-end': 'url(#tip)'});
}

export function drawLanes({steps, tasks}, threadNames, width, isTrueScale) {
  const scale = makeScale(steps, width, isTrueScale);
  const {x} = scale;
  const threads = [...new Set(steps.map((step) => step.thread))];
  const threadY = (thread) => headingHeight + (threads.indexOf(thread) + 0.5) * (laneHeight + 10);
  const tasksTop = headingHeight + threads.length * (laneHeight + 10) + headingHeight;
  const taskY = (task) => tasksTop + (task + 0.5) * laneHeight;
  const height = tasksTop + tasks.length * laneHeight;

  const marks = steps.map((step, i) => {
    const before = steps[step.previous];
    const active = span(step.end - step.begin);
    const hint = `Step ${i + 1}: ${tasks[step.task].title}, active for ${active} on ${threadNames[step.thread]}` +
      (step.resumed_at ? `, from ${fileAndLine(step.resumed_at)}` : '');
    const waited = before && span(step.ready - before.end);
    const queued = span(step.begin - step.ready);
    const sources = [...new Set([before, steps[step.cause]])].filter((source) => source && source.thread !== step.thread);
    return [
      before && step.ready > before.end && bar('suspended', x(before.end), x(step.ready), taskY(step.task),
        [`${step.waited_for}, ${waited}`, step.waited_for, waited], `Suspended for ${waited}, waiting for ${step.waited_for}`),
      step.begin > step.ready && bar('resuming', x(step.ready), x(step.begin), taskY(step.task), [queued], `Resuming: queued for ${queued}`),
      bar('active', x(step.begin), x(step.end), taskY(step.task), [active], hint),
      bar('active', x(step.begin), x(step.end), threadY(step.thread), [String(i + 1)], hint),
      sources.map((source) => arrow(x(Math.max(source.begin, Math.min(source.end, step.ready))), threadY(source.thread),
        x(step.begin) + 1, threadY(step.thread)))].flat();
  });

  return svg('svg', {class: 'lanes', width, height, role: 'img', 'aria-label': 'The steps that the table below lists'},
    svg('marker', {id: 'tip', viewBox: '0 0 8 8', refX: 7, refY: 4, markerWidth: 5, markerHeight: 5, orient: 'auto'},
      svg('path', {d: 'M0,0 L8,4 L0,8 z'})),
    axis(scale, width, height),
    svg('text', {class: 'note heading', x: 0, y: headingHeight - 8}, 'Threads'),
    threads.map((thread) => lane(threadNames[thread], threadY(thread), width)),
    svg('text', {class: 'note heading', x: 0, y: tasksTop - 8}, 'Tasks'),
    tasks.map((task, i) => lane(task.title, taskY(i), width)),
    marks);
}
