// Steps through a recorded run of an event loop.

import {ask, byId, html, show, span} from './elements.js';

const phases = {
  timers: 'timers that are due',
  pending: 'what the last turn put off',
  poll: 'I/O and ready tasks',
  check: 'immediates',
  close: 'closing',
};
const queues = {
  next_ticks: ['Next tick', 'after each callback'],
  microtasks: ['Microtasks', 'after the next ticks'],
  timers: ['Timers', 'in the timers phase'],
  immediates: ['Immediates', 'in the check phase'],
};
let recordings;
let playing;

const queueOf = (frame, entry) => Object.keys(queues).find((name) => frame?.[name].includes(entry));

function story(recording, frame, before) {
  const name = (entry) => html('strong', {}, recording.entries[entry]?.label ?? 'The loop');
  const subject = name(frame.subject);
  switch (frame.action) {
    case 'queues': return [name(frame.running), ' queues ', subject, ' and goes on.'];
    case 'withdraws': return [subject, ' is withdrawn, and will not run.'];
    case 'prints': return [subject, ' prints ', html('code', {}, recording.output[frame.printed - 1])];
    case 'returns': return [subject, ' gives the thread back to the loop.'];
    case 'waits': return ['Nothing is ready, so the loop sleeps in its poll phase', frame.timers.length > 0 && [' until ', name(frame.timers[0]), ' is due'], '.'];
  }
  const reasons = {
    next_ticks: ': the next-tick queue is drained before anything else.',
    microtasks: ': microtasks come once the next ticks have run.',
    timers: ': it is due, and this is the timers phase.',
    immediates: ': the loop has reached the check phase.',
  };
  return [subject, ' runs', reasons[queueOf(before, frame.subject)] ?? '.'];
}

function drawFrame() {
  const recording = recordings[byId('recording').selectedIndex];
  const position = byId('position');
  position.max = recording.frames.length - 1;
  const at = position.valueAsNumber;
  const frame = recording.frames[at];
  const isLast = at === recording.frames.length - 1;
  const chip = (index) => {
    const entry = recording.entries[index];
    const kind = queueOf(recording.frames.find((one) => queueOf(one, index)), index) ?? '';
    return html('span', {class: `chip ${kind} ${index === frame.subject ? 'fresh' : ''}`},
      entry.label + (entry.delay_seconds === null ? '' : ` · ${span(entry.delay_seconds)}`),
      kind && entry.first_line && html('small', {}, entry.first_line));
  };

  byId('frame-count').textContent = `${at + 1} of ${recording.frames.length}${recording.complete ? '' : ', where the recording was cut'}`;
  byId('back').disabled = at === 0;
  byId('step').disabled = isLast;
  byId('turn').textContent = `Turn ${frame.turn} · ${frame.seconds === 0 ? '0 ms' : span(frame.seconds)}`;
  show(byId('story'), [html('span', {}, story(recording, frame, recording.frames[at - 1]))]);
  show(byId('phases'), Object.entries(phases).map(([name, purpose]) =>
    html('li', {'aria-current': name === frame.phase}, html('span', {}, name), html('small', {}, purpose))));
  show(byId('running'), [frame.running === null ? html('span', {class: 'quiet'}, frame.action === 'waits' ? 'asleep' : 'nothing') : chip(frame.running)]);
  show(byId('queues'), Object.entries(queues).map(([name, [title, when]]) => html('div', {class: 'queue'},
    html('div', {}, title, html('small', {}, when)), html('div', {class: 'slot', id: `queue-${name}`}, frame[name].map(chip)))));
  show(byId('output'), recording.output.slice(0, frame.printed).map((line, i) =>
    html('li', {class: frame.action === 'prints' && i === frame.printed - 1 ? 'fresh' : ''}, line)));
  if (isLast) play(false);
}

function move(by) {
  byId('position').valueAsNumber += by;
  drawFrame();
}

function play(on) {
  clearInterval(playing);
  playing = on ? setInterval(() => move(1), 1000) : undefined;
  byId('play').textContent = on ? 'Stop' : 'Play';
}

export const load = () => recordings ?? ask('recordings');

export function draw(data) {
  if (recordings) return;
  recordings = data;
  byId(recordings.length > 0 ? 'player' : 'no-recordings').hidden = false;
  show(byId('recording'), recordings.map((one) => html('option', {}, one.title)));
  if (recordings.length > 0) drawFrame();
}

export function start() {
  byId('recording').addEventListener('change', () => move(-byId('position').valueAsNumber));
  byId('position').addEventListener('input', drawFrame);
  byId('back').addEventListener('click', () => move(-1));
  byId('step').addEventListener('click', () => move(1));
  byId('play').addEventListener('click', () => {
    if (byId('step').disabled) move(-byId('position').valueAsNumber);
    play(playing === undefined);
  });
  document.addEventListener('keydown', (event) => {
    const by = {ArrowLeft: -1, ArrowRight: 1}[event.key];
    if (by && byId('player').offsetParent && !event.altKey && !event.target.matches('input, select')) move(by);
  });
}
