// Shots, appearances and boxes over time.
const timeline = $("#lanes canvas"), pan = $("#pan"), AXIS = 18, SHOTS = 10, TOP = AXIS + SHOTS + 4;
const wholeLength = Math.max(endTime - firstTime, 0.04);
const seen = { from: firstTime, length: wholeLength }; // the part that is on show
let bars = [], laneCount = 1;

const xOf = (time) => ((time - seen.from) / seen.length) * timeline.clientWidth;
const timeAt = (x) => seen.from + (x / timeline.clientWidth) * seen.length;
const laneHeight = () => Math.min((timeline.clientHeight - TOP - 2) / laneCount, 24);

// Each takes the first lane that is free. What is not covered would crowd out the rest.
function arrangeTimeline() {
  const label = $("#label").value, ends = [];
  const listed = tracks.filter((track) => (!label || track.label === label) && (track.covered !== false || isCovered(track)));
  bars = [
    ...listed.map((track) => ({ item: track, first: track.first, end: track.end, colour: colourOf(track) })),
    ...data.added.map((line) => ({ item: line, first: line.start, end: line.end, colour: TINTS.box })),
    ...edits.boxes.map((box) => ({ item: box, first: times[box.first], end: frameEnd(box.last), colour: TINTS.box })),
  ].sort((p, q) => p.first - q.first);
  for (const bar of bars) {
    const free = ends.findIndex((end) => end <= bar.first + 0.001);
    ends[(bar.lane = free < 0 ? ends.length : free)] = bar.end;
  }
  laneCount = Math.max(ends.length, 1);
  drawTimeline();
}

function drawTimeline() {
  const { clientWidth: width, clientHeight: height } = timeline, scale = width / seen.length, lane = laneHeight();
  if (!width) return;
  const [line, faint, ink, card] = ["line", "faint", "ink", "card"].map(cssValue), pen = timeline.getContext("2d");
  [timeline.width, timeline.height] = [width * devicePixelRatio, height * devicePixelRatio];
  pen.scale(devicePixelRatio, devicePixelRatio);
  Object.assign(pen, { font: "11px system-ui, sans-serif", textBaseline: "middle" });
  const reached = new Map(); // the last pixel that is painted in each row, since hours hold more bars than pixels
  const bar = (first, end, top, tall, fill, names = [], colour = "#000") => {
    const left = Math.max((first - seen.from) * scale, 0), right = Math.min((end - seen.from) * scale, width);
    if (right < 0 || left > width || right < reached.get(top)) return;
    reached.set(top, Math.max(right, left + 1));
    pen.fillStyle = fill;
    pen.fillRect(left, top, Math.max(right - left - 1, 1), tall);
    const fitting = tall >= 11 && right - left > 14 && names.find((name) => name && pen.measureText(name).width < right - left - 7);
    pen.fillStyle = colour;
    if (fitting) pen.fillText(fitting, left + 3, top + tall / 2 + 1);
  };

  const steps = [0.1, 0.5, 1, 2, 5, 10, 30, 60, 120, 300, 600, 1800, 3600, 7200];
  const apart = steps.find((seconds) => seconds * scale >= 70) ?? 3600 * Math.ceil(70 / scale / 3600);
  for (let tick = Math.ceil(seen.from / apart) * apart; tick < seen.from + seen.length; tick += apart) {
    pen.fillStyle = line;
    pen.fillRect(Math.round(xOf(tick)), 0, 1, height);
    pen.fillStyle = faint;
    pen.fillText(clock(tick, apart < 1 ? 1 : 0), xOf(tick) + 4, AXIS / 2 + 1);
  }
  data.shots.forEach((time, n) => bar(time, data.shots[n + 1] ?? endTime, AXIS, SHOTS, n % 2 ? faint : line));
  const drawBar = ({ item, first, end, lane: n }, fill, colour) =>
    bar(first, end, TOP + n * lane, lane > 4 ? lane - 2 : Math.max(lane, 1), fill, [item.identity, item.name, item.id], colour);
  for (const each of bars) drawBar(each, each.colour);
  reached.clear();
  for (const each of bars) if (each.item === chosen) drawBar(each, ink, card);
  movePlayhead();
}

const movePlayhead = () => ($("#playhead").style.left = `${((player.time - seen.from) / seen.length) * 100}%`);
const isOnShow = (time) => time >= seen.from && time <= seen.from + seen.length;

function showPart(from, length) {
  seen.length = clamp(length, Math.min(1, wholeLength), wholeLength);
  seen.from = clamp(from, firstTime, firstTime + wholeLength - seen.length);
  pan.hidden = seen.length === wholeLength;
  pan.value = (seen.from - firstTime) / (wholeLength - seen.length) || 0;
  drawTimeline();
}

function zoom(factor, about = isOnShow(player.time) ? player.time : seen.from + seen.length / 2) {
  const length = clamp(seen.length * factor, 1, wholeLength);
  showPart(about - ((about - seen.from) * length) / seen.length, length);
}

function followOnTimeline() {
  if (isOnShow(player.time)) movePlayhead();
  else showPart(player.time - seen.length / 10, seen.length);
}

function barAt({ offsetX, offsetY }) {
  const time = timeAt(offsetX), lane = Math.floor((offsetY - TOP) / laneHeight()), pixel = seen.length / timeline.clientWidth;
  const away = (bar) => Math.max(bar.first - time, time - bar.end, 0);
  return bars.filter((bar) => bar.lane === lane && away(bar) <= 2 * pixel).sort((p, q) => away(p) - away(q))[0];
}

let scrub = null;
timeline.onpointerdown = (event) => {
  scrub = { x: event.offsetX, bar: barAt(event) };
  timeline.setPointerCapture(event.pointerId);
  seek(frameAt(timeAt(event.offsetX)));
};
timeline.onpointermove = (event) => {
  if (!scrub) timeline.title = [barAt(event)?.item.name, clock(timeAt(event.offsetX))].filter(Boolean).join(" · ");
  else if ((scrub.moved ||= Math.abs(event.offsetX - scrub.x) > DRAG)) {
    pause();
    seek(frameAt(timeAt(clamp(event.offsetX, 0, timeline.clientWidth))));
  }
};
timeline.onpointerup = timeline.onpointercancel = (event) => {
  // While a box is being set, the timeline only seeks.
  const bar = !scrub?.moved && !edits.boxes.includes(chosen) && scrub?.bar, time = timeAt(event.offsetX);
  scrub = null;
  if (bar) playItem(bar.item, time > bar.first && time < bar.end ? frameAt(time) : undefined);
};
timeline.onwheel = (event) => {
  event.preventDefault();
  if (Math.abs(event.deltaX) > Math.abs(event.deltaY)) showPart(timeAt(event.deltaX), seen.length);
  else zoom(2 ** (event.deltaY / 200), timeAt(event.offsetX));
};
$("#in").onclick = () => zoom(1 / 3);
$("#out").onclick = () => zoom(3);
pan.oninput = () => showPart(firstTime + pan.value * (wholeLength - seen.length), seen.length);
