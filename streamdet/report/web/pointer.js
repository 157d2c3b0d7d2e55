// Clicks, taps and drags on the picture.
const DRAG = 6; // CSS pixels that a pointer must move for a drag
let press = null;

const pointOf = ({ offsetX, offsetY }) => [(offsetX - view.x) / view.scale, (offsetY - view.y) / view.scale];

function holds({ x, y, a, b, tilt, ellipse }, point, grown = 0) {
  const [c, s] = [Math.cos, Math.sin].map((of) => of((tilt * Math.PI) / 180)), [dx, dy] = [point[0] - x, point[1] - y];
  const [along, up] = [Math.abs(dx * c + dy * s) / (a + grown), Math.abs(dy * c - dx * s) / (b + grown)];
  return (ellipse ? Math.hypot(along, up) : Math.max(along, up)) <= 1;
}

// The chosen one at a point, or else the surest and then the smallest: the others are often faint doubles of a face.
function trackAt(point, reach) {
  const rank = ({ track, a, b }) => (track === chosen ? 0 : 1 + (track.sure === false) + (track.covered === false)) * 1e12 + a * b;
  const within = (grown) => view.shapes.filter((shape) => shape.track && holds(shape, point, grown)).sort((p, q) => rank(p) - rank(q))[0];
  return (within(0) ?? within(reach))?.track;
}

// What a press takes hold of: a box, and if it is held by a corner, the opposite one.
function gripAt(point, reach) {
  const { frame } = player, isOn = (box) => frame >= box.first && frame <= box.last;
  const active = edits.boxes.includes(chosen) && (isOn(chosen) || !data.photos) ? [chosen] : [];
  for (const box of active) {
    const shape = shapeOfBox(placeOf(box, frame)), corners = cornersOf(shape);
    const near = Math.min(reach, Math.hypot(shape.a, shape.b) / 2);
    const corner = corners.findIndex(([x, y]) => Math.hypot(x - point[0], y - point[1]) < near);
    if (corner >= 0) return { box, anchor: corners[(corner + 2) % 4] };
  }
  const box = [...active, ...edits.boxes.filter(isOn)].find((each) => holds(shapeOfBox(placeOf(each, frame)), point));
  return box ? { box, place: placeOf(box, frame) } : { anchor: point };
}

const reachOf = (event) => (event.pointerType === "mouse" ? 8 : 18) / view.scale;

picture.onpointerdown = (event) => {
  if (!player.shown || event.button || !event.isPrimary) return;
  const point = pointOf(event), track = trackAt(point, event.pointerType === "mouse" ? 0 : reachOf(event));
  press = { point, track, before: decisions(), ...gripAt(point, reachOf(event)) };
  picture.setPointerCapture(event.pointerId);
};

picture.onpointermove = (event) => {
  if (!player.shown || !event.isPrimary) return;
  const point = pointOf(event);
  if (!press) {
    const grip = gripAt(point, reachOf(event)), track = trackAt(point, 0);
    picture.style.cursor = grip.box ? (grip.anchor ? "nwse-resize" : "move") : track ? "pointer" : review ? "crosshair" : "";
    if (hovered !== (hovered = track)) drawPicture();
    return;
  }
  const moved = point.map((value, n) => value - press.point[n]);
  if (!review || !(press.dragged ||= Math.hypot(...moved) * view.scale > DRAG)) return;
  if (player.playing) step(0);
  const size = sizeAt(player.frame), inside = (at) => at.map((value, n) => clamp(value, 0, size[n]));
  let place = press.place && [press.place[0] + moved[0], press.place[1] + moved[1], ...press.place.slice(2)];
  if (press.anchor) {
    const [[x, y], [otherX, otherY]] = [inside(point), inside(press.anchor)];
    place = [Math.min(x, otherX), Math.min(y, otherY), Math.abs(x - otherX), Math.abs(y - otherY)];
  }
  placeBox((chosen = press.box ??= newBox()), place);
  drawPicture();
};

picture.onpointerup = picture.onpointercancel = (event) => {
  if (!press || !event.isPrimary) return;
  const { box, track, dragged, before } = press;
  press = null;
  if (dragged) {
    change(() => choose(box), before);
    sayBox(box);
  } else if (event.type === "pointercancel") return;
  else if (box) choose(box);
  else if (track) {
    choose(track);
    toggle(track);
  } else if (edits.boxes.includes(chosen)) choose(null);
  else playOrPause();
};

picture.onpointerleave = () => {
  hovered = null;
  drawPicture();
};
