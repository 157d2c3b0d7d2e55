// The page's data, and small helpers. Times are those of the events. A frame is its place among the frame events.
const $ = (selector) => document.querySelector(selector);
const data = JSON.parse($("#data").textContent);
const { review, media, tracks, constants } = data;
const [firstTime, endTime] = data.span;
const trackById = new Map(tracks.map((track) => [track.id, track]));
let times = new Float64Array(); // of the frames, once they are unpacked

const clamp = (value, low, high) => Math.max(Math.min(value, high), low);
const count = (number, noun, nouns = `${noun}s`) => `${number.toLocaleString("en")} ${number === 1 ? noun : nouns}`;
const cssValue = (name) => getComputedStyle(document.body).getPropertyValue(`--${name}`);

// An element. Strings among its children become text, never markup.
function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.filter(Boolean));
  return made;
}

function clock(seconds, decimals = 1) {
  const total = +Math.max(seconds, 0).toFixed(decimals), minutes = Math.floor(total / 60);
  const rest = (total % 60).toFixed(decimals).padStart(decimals ? decimals + 3 : 2, "0");
  return minutes < 60 ? `${minutes}:${rest}` : `${Math.floor(minutes / 60)}:${`${minutes % 60}`.padStart(2, "0")}:${rest}`;
}

const duration = (seconds) => (seconds < 60 ? `${seconds.toFixed(seconds < 0.1 ? 2 : 1)} s` : clock(seconds, 0));

// The place of the last item whose key is at most `value`, or 0.
function lastUpTo(items, value, key = (item) => item) {
  let [low, high] = [0, items.length];
  while (high - low > 1) {
    const middle = (low + high) >> 1;
    if (key(items[middle]) <= value) low = middle;
    else high = middle;
  }
  return low;
}

const SLACK = 0.002; // seconds by which a browser's time for a frame may differ from ours
const frameAt = (time) => lastUpTo(times, time + SLACK);
const frameEnd = (frame) => times[frame + 1] ?? endTime;
const sizeAt = (frame) => data.sizes[lastUpTo(data.sizes, frame, ([first]) => first)].slice(1);

// The first and last frame of the shot that holds a frame.
function shotAround(frame) {
  const shot = lastUpTo(data.shots, times[frame]), next = data.shots[shot + 1];
  return [frameAt(data.shots[shot]), next === undefined ? times.length - 1 : Math.max(frameAt(next) - 1, frame)];
}

// The inverse of `pack` in shapes.py, for a table of so many columns.
async function unpack(text, Type, columns = 1) {
  const bytes = Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0));
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
  const values = new Type(await new Response(stream).arrayBuffer()), rows = values.length / columns;
  for (let n = 1; n < values.length; n++) if (n % rows) values[n] += values[n - 1];
  return values;
}

const KEPT_CHUNKS = 8, chunks = new Map();

function loadChunk(number) {
  const chunk = chunks.get(number) ?? {};
  chunks.delete(number);
  chunks.set(number, chunk); // the latest is last
  if (chunks.size > KEPT_CHUNKS) chunks.delete(chunks.keys().next().value);
  chunk.loading ??= unpack(data.chunks[number][1], Int32Array, 10).then((values) => {
    const rows = values.length / 10, frames = new Map();
    for (let row = 0; row < rows; row++) {
      const [place, frame, flags] = [0, 1, 2].map((column) => values[column * rows + row]);
      const [x, y, a, b, tilt, size, padding] = [3, 4, 5, 6, 7, 8, 9].map((column) => values[column * rows + row] / constants.steps);
      const track = trackById.get(data.shapeTracks[place]);
      if (!frames.has(frame)) frames.set(frame, []);
      const [ellipse, doubt, steady, hidden, guessed] = [1, 2, 4, 8, 16].map((bit) => !!(flags & bit));
      frames.get(frame).push({ track, x, y, a, b, tilt, size, padding, ellipse, doubt, steady, hidden, guessed });
    }
    chunk.frames = frames;
  });
  return chunk;
}

// A frame's boxes or covers, each a centre, half axes and a tilt. If they are still packed: null, and `then` is called.
function shapesAt(frame, then) {
  if (!data.chunks.length) return [];
  const number = lastUpTo(data.chunks, frame, ([first]) => first), chunk = loadChunk(number);
  if (number + 1 < data.chunks.length) loadChunk(number + 1);
  if (!chunk.frames) chunk.loading.then(then);
  return chunk.frames ? (chunk.frames.get(frame) ?? []) : null;
}

const shapeOfBox = ([x, y, width, height]) => ({ x: x + width / 2, y: y + height / 2, a: width / 2, b: height / 2, tilt: 0 });
const mix = (from, to, share) => from.map((value, n) => value + share * (to[n] - value));

// Where a `cover` line or a --box is in a frame, or null. This is the rule of events/covers.py.
function boxAt({ box, end_box, start, end }, frame) {
  const time = times[frame];
  if (time > end + 1e-6 || (frameEnd(frame) <= start + 1e-6 && time < start)) return null;
  return mix(box, end_box ?? box, end > start ? clamp((time - start) / (end - start), 0, 1) : 0);
}
