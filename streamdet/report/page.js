"use strict";
// The timeline, and seeking. Times are those of the events; the player's own clock is `origin` ahead of them.
const $ = (selector) => document.querySelector(selector);
const video = $("video"), canvas = $("canvas"), pan = $("#pan");
const origin = +document.body.dataset.origin, first = +document.body.dataset.first;
const length = Math.max(document.body.dataset.end - first, 0.04);
const AXIS = 20, SHOTS = 22, TOP = AXIS + SHOTS + 6;
const INTO_FRAME = 0.002; // a seek to a frame's very start may show the one before

// A long list is shown a page at a time.
class Pages {
  constructor(name) {
    [this.list, this.nav] = [$(`#${name}`), $(`#${name}-pages`)];
    [this.previous, this.choice, this.next] = this.nav.children;
    this.size = +this.list.dataset.page;
    this.all = [...this.list.children, ...$(`#${name}-rest`).content.children];
    this.previous.onclick = () => this.turn(this.page - 1);
    this.next.onclick = () => this.turn(this.page + 1);
    this.choice.onchange = () => this.turn(this.choice.selectedIndex);
    this.fill(this.all);
  }
  fill(items) {
    this.items = items;
    this.choice.replaceChildren();
    for (let n = 0; n < items.length; n += this.size)
      this.choice.add(new Option(`${n + 1} to ${Math.min(n + this.size, items.length)} of ${items.length}`));
    this.nav.hidden = items.length <= this.size;
    this.turn(0);
  }
  turn(page) {
    this.choice.selectedIndex = this.page = page;
    this.previous.disabled = page === 0;
    this.next.disabled = page === this.choice.length - 1;
    this.list.replaceChildren(...this.items.slice(page * this.size, (page + 1) * this.size));
  }
  reveal(item) {
    if (item.parentNode !== this.list) this.turn(Math.floor(this.items.indexOf(item) / this.size));
  }
}

const cards = new Pages("entries"), colours = {};
const entries = cards.all.map((card) => ({
  card,
  name: card.querySelector("b").textContent,
  label: card.dataset.label,
  first: +card.dataset.first,
  end: +card.dataset.end,
  screen: +card.dataset.screen,
  colour: (colours[card.className] ??= getComputedStyle(canvas).getPropertyValue(`--${card.className}`)),
}));
const shots = new Pages("shots").all.map((button) => +button.dataset.first);
let listed = entries, lanes = 1, from = first, span = length, now = null, chosen = null;

function clock(seconds, decimals = 1) {
  const total = +seconds.toFixed(decimals), minutes = Math.floor(total / 60), two = (n) => String(n).padStart(2, "0");
  const rest = (total % 60).toFixed(decimals).padStart(decimals ? decimals + 3 : 2, "0");
  return minutes < 60 ? `${minutes}:${rest}` : `${Math.floor(minutes / 60)}:${two(minutes % 60)}:${rest}`;
}

// Each appearance takes the first lane that is free.
function arrange() {
  const ends = [];
  for (const entry of listed) {
    const free = ends.findIndex((end) => end <= entry.first + 0.001);
    ends[(entry.lane = free < 0 ? ends.length : free)] = entry.end;
  }
  lanes = Math.max(ends.length, 1);
}

const xOf = (time) => ((time - from) / span) * canvas.clientWidth;
const timeAt = (x) => from + (x / canvas.clientWidth) * span;
const laneHeight = () => Math.min((canvas.clientHeight - TOP - 2) / lanes, 28);

function draw() {
  const width = canvas.clientWidth, height = canvas.clientHeight, scale = width / span, lane = laneHeight();
  const style = getComputedStyle(canvas), colour = (name) => style.getPropertyValue(name);
  canvas.width = width * devicePixelRatio;
  canvas.height = height * devicePixelRatio;
  const pen = canvas.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.font = "11px system-ui, sans-serif";
  pen.textBaseline = "middle";
  const box = (begin, end, top, tall, fill, text, ink) => {
    const left = Math.max((begin - from) * scale, 0), wide = Math.min((end - from) * scale, width) - left;
    if (end < from || left > width) return;
    pen.fillStyle = fill;
    pen.fillRect(left, top, Math.max(wide - 1, 1), tall);
    const fitting = tall >= 11 && wide > 14 && text.find((words) => pen.measureText(words).width < wide - 7);
    pen.fillStyle = ink;
    if (fitting) pen.fillText(fitting, left + 3, top + tall / 2 + 1);
  };

  const steps = [0.1, 0.5, 1, 2, 5, 10, 30, 60, 120, 300, 600, 1800, 3600, 7200];
  const step = steps.find((seconds) => seconds * scale >= 70) ?? 3600 * Math.ceil(70 / scale / 3600);
  for (let tick = Math.ceil(from / step); tick * step < from + span; tick++) {
    pen.fillStyle = colour("--line");
    pen.fillRect(Math.round(xOf(tick * step)), 0, 1, height);
    pen.fillStyle = colour("--faint");
    pen.fillText(clock(tick * step, step < 1 ? 1 : 0), xOf(tick * step) + 4, AXIS / 2 + 1);
  }
  const greys = [colour("--line"), colour("--faint")], inks = [colour("--ink"), colour("--card")];
  shots.forEach((time, n) =>
    box(time, shots[n + 1] ?? first + length, AXIS, SHOTS, greys[n % 2], [`shot ${n + 1}`, `${n + 1}`], inks[n % 2]));
  for (const entry of listed) {
    const [fill, ink] = entry === chosen ? inks : [entry.colour, "#000"];
    const names = [entry.name, entry.name.slice(entry.label.length + 1)];
    box(entry.first, entry.end, TOP + entry.lane * lane, lane > 4 ? lane - 2 : Math.max(lane, 1), fill, names, ink);
  }
  pen.fillStyle = colour("--accent");
  if (now !== null) pen.fillRect(xOf(now) - 1, 0, 2, height);
}

function look(begin, seconds) {
  span = Math.min(Math.max(seconds, 1), length);
  from = Math.min(Math.max(begin, first), first + length - span);
  pan.disabled = span === length;
  pan.value = (from - first) / (length - span) || 0;
  draw();
}

function zoom(factor, about) {
  about ??= now !== null && now >= from && now <= from + span ? now : from + span / 2;
  const seconds = Math.min(Math.max(span * factor, 1), length);
  look(about - ((about - from) * seconds) / span, seconds);
}

function follow(time) {
  now = time;
  look(now < from || now > from + span ? now - span / 10 : from, span);
}

function seek(time, entry = null) {
  chosen?.card.classList.remove("chosen");
  (chosen = entry)?.card.classList.add("chosen");
  video.currentTime = origin + time + INTO_FRAME;
  follow(time);
}

function entryAt({ offsetX, offsetY }) {
  const time = timeAt(offsetX), lane = Math.floor((offsetY - TOP) / laneHeight());
  const pixel = span / canvas.clientWidth, away = (entry) => Math.max(entry.first - time, time - entry.end, 0);
  return listed.filter((entry) => entry.lane === lane && away(entry) <= 2 * pixel).sort((a, b) => away(a) - away(b))[0];
}

canvas.onclick = (event) => {
  const entry = entryAt(event), time = timeAt(event.offsetX);
  seek(entry && (time < entry.first || time >= entry.end) ? entry.first : time, entry);
  if (entry) cards.reveal(entry.card);
  if (entry && getComputedStyle($("#player")).position === "sticky") {
    entry.card.style.scrollMarginTop = `${$("#player").offsetHeight + 8}px`;
    entry.card.scrollIntoView({ block: "nearest" });
  }
};
canvas.onmousemove = (event) =>
  ($("#pointed").value = [entryAt(event)?.name, clock(timeAt(event.offsetX))].filter(Boolean).join(" · "));
canvas.onmouseleave = () => ($("#pointed").value = "");
canvas.onwheel = (event) => {
  event.preventDefault();
  if (Math.abs(event.deltaX) > Math.abs(event.deltaY)) look(timeAt(event.deltaX), span);
  else zoom(2 ** (event.deltaY / 200), timeAt(event.offsetX));
};
$("#in").onclick = () => zoom(1 / 3);
$("#out").onclick = () => zoom(3);
pan.oninput = () => look(first + pan.value * (length - span), span);
$("main").onclick = ({ target }) => {
  const button = target.closest("[data-first]:not(body)");
  if (button) seek(+button.dataset.first, entries.find((entry) => entry.card === button));
};
$("#label").onchange = $("#order").onchange = () => {
  const label = $("#label").value;
  listed = entries.filter((entry) => !label || entry.label === label);
  const sorted = $("#order").value === "screen" ? [...listed].sort((a, b) => b.screen - a.screen) : listed;
  cards.fill(sorted.map((entry) => entry.card));
  arrange();
  draw();
};

video.ontimeupdate = () => follow(video.currentTime - origin);
video.onerror = () => ($("#choose").hidden = false);
video.onloadedmetadata = () => ($("#choose").hidden = video.videoWidth > 0);
if (video.error) video.onerror();
$("#choose input").onchange = ({ target }) => (video.src = URL.createObjectURL(target.files[0]));

arrange();
new ResizeObserver(draw).observe(canvas);
matchMedia("(prefers-color-scheme: dark)").onchange = draw;
