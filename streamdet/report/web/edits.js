// What the reviewer has decided, saved in the browser after every change.
// A box is {first, last, keys}: its frames, and [frame, x, y, width, height] wherever it was placed.
const STORE = `streamdet:${review?.key}`, MAX_UNDO = 200;
const edits = { keep: new Set(), also: new Set(), boxes: [], seen: new Set(), output: "" };
const undoable = [];
let canSave = true;

const asText = (value) => JSON.stringify(value, (_, part) => (part instanceof Set ? [...part] : part));
const decisions = () => asText({ keep: edits.keep, also: edits.also, boxes: edits.boxes });

function restore(text) {
  for (const [name, value] of Object.entries(JSON.parse(text) ?? {}))
    edits[name] = edits[name] instanceof Set ? new Set(value) : value;
}

function loadEdits() {
  try {
    restore(localStorage.getItem(STORE));
  } catch {
    canSave = false;
  }
}

function saveEdits() {
  try {
    localStorage.setItem(STORE, asText(edits));
  } catch {
    if (canSave) say("This browser will not save your edits. Copy the command before you leave.");
    canSave = false;
  }
}

// Make a change that can be undone. A drag gives the state from `before` it began.
function change(action, before = decisions()) {
  action();
  if (decisions() !== before) undoable.push(before);
  undoable.splice(0, undoable.length - MAX_UNDO);
  saveEdits();
  refresh();
}

function undo() {
  if (!undoable.length) return;
  const place = edits.boxes.indexOf(chosen);
  restore(undoable.pop());
  if (place >= 0) chosen = edits.boxes[place] ?? null;
  saveEdits();
  refresh();
  say("Undone.");
}

// These three are the rule of redaction/selection.py. A shape with no track was added by hand.
const isCovered = (track) => track.covered === undefined || (track.covered ? !edits.keep.has(track.id) : edits.also.has(track.id));
const isPainted = ({ track, doubt }) => !track || isCovered(track) || (doubt && edits.keep.has(track.id));
const isCleared = ({ track, doubt, steady }) => steady && !doubt && edits.keep.has(track.id);
const canToggle = (track) => track?.covered !== undefined;

function stateOf(track) {
  if (!isCovered(track)) return track.covered ? "kept" : "uncovered";
  return track.sure === false && track.covered ? "doubtful" : "covered";
}

const STATE_WORDS = { covered: "Covered", doubtful: "Covered", kept: "Visible", uncovered: "Not covered" };

function setCovered(some, covered) {
  change(() => {
    for (const track of some.filter(canToggle)) {
      const set = track.covered ? edits.keep : edits.also;
      if (covered === track.covered) set.delete(track.id);
      else set.add(track.id);
    }
  });
}

function toggle(track) {
  if (!review || !canToggle(track)) return;
  setCovered([track], !isCovered(track));
  const own = view.shapes.find((shape) => shape.track === track);
  const over = view.shapes.filter((shape) => own && shape.track && shape !== own && isPainted(shape) && holds(shape, [own.x, own.y]));
  const rest = over.length ? ` The cover of ${over.slice(0, 3).map((shape) => shape.track.name).join(", ")} lies over it here.` : "";
  say(`${titleOf(track)} ${isCovered(track) ? "is covered." : `stays visible.${rest}`}`);
}

const titleOf = (track) => (track.identity ? `${track.identity} (${track.name})` : track.name);

// A box as the steady moves that --box takes. The picture is drawn from these too.
function stretchesOf(box) {
  const frames = [box.first, ...box.keys.map(([frame]) => frame).filter((n) => n > box.first && n < box.last), box.last];
  return frames.slice(1).map((last, n) => {
    const first = frames[n], [from, to] = [placeOf(box, first), placeOf(box, last)];
    const end = last > first ? times[last] : +(times[last] + Math.min(0.001, (frameEnd(last) - times[last]) / 2)).toFixed(6);
    return { box: from, end_box: `${from}` === `${to}` ? null : to, start: times[first], end };
  });
}

// In whole pixels. Before its first key and after its last, a box holds still.
function placeOf({ keys }, frame) {
  const n = lastUpTo(keys, frame, ([at]) => at), [from, to] = [keys[n], keys[n + 1] ?? keys[n]];
  const length = times[to[0]] - times[from[0]], share = length ? clamp((times[frame] - times[from[0]]) / length, 0, 1) : 0;
  return mix(from.slice(1), to.slice(1), share).map(Math.round);
}
