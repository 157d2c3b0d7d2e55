// Drawing a frame: the picture, the covers that would be written, and the marks that say what is what.
const picture = $("#picture"), cells = element("canvas"), tile = element("canvas");
const view = { scale: 1, x: 0, y: 0, shapes: [] }; // CSS pixels for one of the frame's, its corner, and what is in it
const CELLS = 4, MIN_CELL = 8; // as in redaction/paint.py
const FEATHER_STEPS = 10, MAX_TILE = 160; // pixels a side at which a cover is made
let chosen = null; // a track, a box or a `cover` line
let moment = null, hovered = null, toastTimer;

function say(words) {
  $("#toast").textContent = words;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => $("#toast").replaceChildren(), 4000);
}

function trace(pen, { x, y, a, b, tilt, ellipse }, grown = 0) {
  pen.save();
  pen.translate(x, y);
  pen.rotate((tilt * Math.PI) / 180);
  pen.beginPath();
  if (ellipse) pen.ellipse(0, 0, a + grown, b + grown, 0, 0, 2 * Math.PI);
  else pen.rect(-a - grown, -b - grown, 2 * (a + grown), 2 * (b + grown));
  pen.restore();
}

// How far a shape reaches from its centre, across and down.
function extentOf({ a, b, tilt, ellipse }, grown = 0) {
  const [c, s] = [Math.cos, Math.sin].map((of) => Math.abs(of((tilt * Math.PI) / 180)));
  const sum = ellipse ? Math.hypot : (first, second) => first + second;
  return [sum((a + grown) * c, (b + grown) * s), sum((a + grown) * s, (b + grown) * c)];
}

// These five are as in redaction/covers.py.
const featherOf = (shape) => (shape.track ? constants.feather * Math.min(shape.a, shape.b) : 0);
const coreOf = (shape, times = 1) => ({ ...shape, a: times * (shape.a - shape.padding), b: times * (shape.b - shape.padding) });
const clearingOf = (shape) => ({ ...coreOf(shape, constants.clearing), ellipse: false });

function touches(one, other) {
  const [[a, b], [c, d]] = [one, other].map((shape) => extentOf(shape, featherOf(shape)));
  return Math.abs(one.x - other.x) < a + c && Math.abs(one.y - other.y) < b + d;
}

function givingWay(shape, kept) {
  const clearings = kept.map(clearingOf).filter((clearing) => touches(shape, clearing));
  const behind = clearings.every(({ size }) => shape.size < constants.behind * size);
  if (!clearings.length || !shape.track || (shape.guessed && !behind)) return shape;
  return { ...shape, clearings, hidden: shape.hidden && behind };
}

// From the soft edge's rim inwards, each layer brings the opacity up to what it should be there.
function fillSoftly(pen, shape) {
  const feather = featherOf(shape);
  for (let n = feather ? 0 : FEATHER_STEPS, opacity = 0; n <= FEATHER_STEPS; n++) {
    const share = Math.min((n + 0.5) / FEATHER_STEPS, 1), wanted = share * share * (3 - 2 * share);
    pen.globalAlpha = opacity < 1 ? (wanted - opacity) / (1 - opacity) : 1;
    opacity = wanted;
    trace(pen, shape, feather * (1 - n / FEATHER_STEPS));
    pen.fill();
  }
}

function paintCover(pen, shape, width, height) {
  const feather = featherOf(shape), [across, down] = extentOf(shape, feather);
  const left = Math.max(shape.x - across, 0), wide = Math.min(shape.x + across, width) - left;
  const top = Math.max(shape.y - down, 0), tall = Math.min(shape.y + down, height) - top;
  if (wide <= 0 || tall <= 0) return;
  const scale = Math.min(view.scale * devicePixelRatio, MAX_TILE / Math.max(wide, tall)), onTile = tile.getContext("2d");
  [tile.width, tile.height] = [Math.ceil(wide * scale), Math.ceil(tall * scale)];
  onTile.scale(tile.width / wide, tile.height / tall);
  onTile.translate(-left, -top);
  fillSoftly(onTile, shape);
  onTile.globalCompositeOperation = "destination-out";
  for (const clearing of shape.clearings ?? []) fillSoftly(onTile, clearing);
  onTile.globalCompositeOperation = "source-over";
  if (shape.clearings && !shape.hidden) fillSoftly(onTile, coreOf(shape));
  if (review.style !== "solid") {
    const cell = Math.max((2 * (Math.min(shape.a, shape.b) + feather)) / CELLS, MIN_CELL), shrunk = still.width / width;
    [cells.width, cells.height] = [wide, tall].map((side) => clamp(Math.round(side / cell), 1, 2 * CELLS));
    const averaging = Object.assign(cells.getContext("2d"), { imageSmoothingQuality: "high" });
    onTile.globalCompositeOperation = "source-in";
    Object.assign(onTile, { imageSmoothingEnabled: review.style === "blur", imageSmoothingQuality: "high" });
    averaging.drawImage(still, left * shrunk, top * shrunk, wide * shrunk, tall * shrunk, 0, 0, cells.width, cells.height);
    onTile.drawImage(cells, left, top, wide, tall);
  }
  pen.drawImage(tile, left, top, wide, tall);
}

function mark(pen, shape, colour, { strong, dashed, words }) {
  const pixel = 1 / view.scale;
  pen.save();
  pen.setLineDash(dashed ? [6 * pixel, 5 * pixel] : []);
  trace(pen, shape);
  for (const [style, extra] of [["#0009", 2], [colour, 0]]) {
    Object.assign(pen, { strokeStyle: style, lineWidth: ((strong ? 3 : 1.2) + extra) * pixel });
    pen.stroke();
  }
  if (words) {
    const top = shape.y - extentOf(shape)[1], [width, height] = sizeAt(player.shown.frame).map((side) => side * view.scale);
    pen.scale(pixel, pixel);
    pen.font = "600 12px system-ui, sans-serif";
    const wide = pen.measureText(words).width + 10;
    const x = clamp(shape.x * view.scale - wide / 2, 0, width - wide), y = clamp(top * view.scale - 21, 0, height - 18);
    pen.fillStyle = colour;
    pen.fillRect(x, y, wide, 18);
    pen.fillStyle = "#000";
    pen.fillText(words, x + 5, y + 13);
  }
  pen.restore();
}

const TINTS = Object.fromEntries(["covered", "kept", "doubtful", "uncovered", "box"].map((name) => [name, cssValue(name)]));
const colourOf = (track) => (review ? TINTS[stateOf(track)] : data.palette[((track.id || 1) - 1) % data.palette.length]);

function markTrack(pen, shape) {
  const { track } = shape, strong = track === chosen, named = strong || track === hovered;
  if (!review) return mark(pen, shape, colourOf(track), { strong, words: named && titleOf(track) });
  const state = stateOf(track), held = state === "kept" && shape.doubt;
  const words = held ? "Covered here: it may be someone else" : STATE_WORDS[state];
  // While it plays, only what the reviewer has asked about is marked, so that a face that shows stands out.
  if (named || state === "kept" || (!player.playing && state !== "covered"))
    mark(pen, shape, colourOf(track), {
      strong,
      dashed: state === "uncovered" || held,
      words: named ? `${titleOf(track)} · ${words}` : state === "kept" && !held && words,
    });
}

function markBoxes(pen, frame) {
  for (const line of data.added) {
    const box = boxAt(line, frame);
    if (box) mark(pen, shapeOfBox(box), TINTS.box, { strong: line === chosen, words: line === chosen && line.note });
  }
  for (const box of edits.boxes) {
    const on = frame >= box.first && frame <= box.last, shape = shapeOfBox(placeOf(box, frame)), handle = 9 / view.scale;
    if (box === chosen && (on || !data.photos)) {
      mark(pen, shape, TINTS.box, { strong: on, dashed: !on, words: !on && "Not covered in this frame" });
      pen.fillStyle = TINTS.box;
      for (const [x, y] of cornersOf(shape)) pen.fillRect(x - handle / 2, y - handle / 2, handle, handle);
    } else if (on) mark(pen, shape, TINTS.box, {});
  }
}

const cornersOf = ({ x, y, a, b }) => [[x - a, y - b], [x + a, y - b], [x + a, y + b], [x - a, y + b]];

function drawPicture() {
  const { frame, time } = player.shown ?? {};
  let shapes = player.shown ? shapesAt(frame, drawPicture) : [];
  if (!shapes) return; // the last frame stays up, rather than this one without its covers
  if (data.sampled && time - times[frame] > 0.25) shapes = [];
  view.shapes = shapes;
  const { clientWidth, clientHeight } = picture, pen = picture.getContext("2d");
  [picture.width, picture.height] = [clientWidth * devicePixelRatio, clientHeight * devicePixelRatio];
  if (!player.shown) return;
  const [width, height] = sizeAt(frame), mode = review ? $("#view").value : "marked";
  view.scale = Math.min(clientWidth / width, clientHeight / height);
  [view.x, view.y] = [(clientWidth - width * view.scale) / 2, (clientHeight - height * view.scale) / 2];
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.transform(view.scale, 0, 0, view.scale, view.x, view.y);
  pen.rect(0, 0, width, height);
  pen.clip();
  pen.drawImage(still, 0, 0, width, height);
  if (review && mode !== "original") {
    const near = edits.boxes.filter((box) => frame >= box.first && frame <= box.last);
    const boxes = near.flatMap(stretchesOf).map((stretch) => boxAt(stretch, frame)).filter(Boolean).map(shapeOfBox);
    const covers = [...shapes.filter(isPainted), ...boxes].sort((p, q) => Math.min(p.a, p.b) - Math.min(q.a, q.b));
    const kept = shapes.filter(isCleared);
    for (const cover of covers) paintCover(pen, givingWay(cover, kept), width, height);
  }
  if (mode !== "result") {
    const layer = ({ track }) => (track === chosen ? 2 : +edits.keep.has(track.id));
    const tracked = shapes.filter(({ track }) => track).sort((p, q) => layer(p) - layer(q));
    for (const shape of tracked) markTrack(pen, shape);
    markBoxes(pen, frame);
    if (moment?.shape && moment.frame === frame && moment.kind !== "doubt")
      mark(pen, moment.shape, TINTS.doubtful, { strong: true, dashed: true, words: "Does a face show here?" });
  }
  picture.dataset.frame = frame;
}
