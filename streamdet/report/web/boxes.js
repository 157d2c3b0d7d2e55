// Boxes that the reviewer draws, and the form that sets their place and span.
const editor = $("#editor"), PLACE_FIELDS = ["x", "y", "width", "height"];
const MIN_SIDE = 4, FIRST_LENGTH = 2; // pixels; seconds
const chosenBox = () => (edits.boxes.includes(chosen) ? chosen : null);

function newBox() {
  const { frame } = player, last = data.photos ? frame : Math.min(frameAt(times[frame] + FIRST_LENGTH), shotAround(frame)[1]);
  // Where a cover starts too late, the box is wanted before it.
  const isEarly = moment?.kind === "starts" && moment.frame === frame;
  const first = isEarly ? Math.max(frameAt(times[frame] - FIRST_LENGTH), shotAround(frame)[0]) : frame;
  edits.boxes.push({ first, last: isEarly ? frame : last, keys: [] });
  return edits.boxes.at(-1);
}

// Put a box somewhere in this frame, which its span then includes.
function placeBox(box, [x, y, ...size]) {
  const frame = data.photos ? box.first : player.frame, [across, down] = sizeAt(frame);
  const [width, height] = [clamp(size[0], MIN_SIDE, across), clamp(size[1], MIN_SIDE, down)];
  // It may leave the picture as far as a face does, but redact refuses one that is wholly outside.
  const place = [clamp(x, MIN_SIDE - width, across - MIN_SIDE), clamp(y, MIN_SIDE - height, down - MIN_SIDE), width, height];
  box.keys = [...box.keys.filter(([at]) => at !== frame), [frame, ...place.map(Math.round)]].sort((p, q) => p[0] - q[0]);
  [box.first, box.last] = [Math.min(box.first, frame), Math.max(box.last, frame)];
}

function addBox() {
  if (!review || !times.length) return;
  step(0);
  const [width, height] = sizeAt(player.frame), side = Math.min(width, height) / 4;
  const { x, y, a, b } = (moment?.frame === player.frame && moment.shape) || { x: width / 2, y: height / 2, a: side / 2, b: side / 2 };
  change(() => {
    const box = newBox();
    placeBox(box, [x - a, y - b, 2 * a, 2 * b]);
    choose(box);
  });
  sayBox(chosen);
  picture.focus();
}

const sayBox = (box) => say(`The box covers ${whenOf(times[box.first], frameEnd(box.last))}.`);

function changeBox(action) {
  const box = chosenBox();
  if (box) change(() => action(box));
}

const setFirst = (frame) => changeBox((box) => Object.assign(box, { first: frame, last: Math.max(box.last, frame) }));
const setLast = (frame) => changeBox((box) => Object.assign(box, { first: Math.min(box.first, frame), last: frame }));

function removeBox() {
  changeBox((box) => {
    edits.boxes.splice(edits.boxes.indexOf(box), 1);
    chosen = null;
    say("The box is removed.");
  });
}

function nudgeBox(across, down, resize) {
  const pixels = Math.max(Math.round(Math.min(...sizeAt(player.frame)) / 90), 1);
  const steps = (resize ? [0, 0, across, down] : [across, down, 0, 0]).map((way) => way * pixels);
  changeBox((box) => placeBox(box, placeOf(box, player.frame).map((value, n) => value + steps[n])));
}

function lookOfBox(box) {
  const how = box.keys.length > 1 && `Moves through ${box.keys.length} places`;
  const title = `Box ${edits.boxes.indexOf(box) + 1}`;
  return { title, lines: [whenOf(times[box.first], frameEnd(box.last)), how], tint: TINTS.box, open: () => playItem(box) };
}

function showBoxes() {
  const box = chosenBox();
  lists.boxes.fill([{ items: edits.boxes }]);
  $("#boxes-tab small").textContent = edits.boxes.length || "";
  editor.hidden = !box;
  if (!box) return;
  for (const end of ["first", "last"]) Object.assign(editor.elements[end], { value: clock(times[box[end]], 3), ariaInvalid: false });
  $("#hold").hidden = box.keys.length < 2;
  showBoxPlace();
}

function showBoxPlace() {
  if (chosenBox()) placeOf(chosen, player.frame).forEach((value, n) => (editor.elements[PLACE_FIELDS[n]].value = value));
}

editor.onsubmit = (event) => event.preventDefault();
editor.onchange = ({ target }) => {
  if (PLACE_FIELDS.includes(target.name)) return changeBox((box) => placeBox(box, PLACE_FIELDS.map((name) => +editor.elements[name].value)));
  const text = target.value.trim().replace(",", "."), seconds = text.split(":").reduce((sum, part) => 60 * sum + +part, 0);
  const isTime = /^(\d+:){0,2}\d*\.?\d+$/.test(text), set = target.name === "first" ? setFirst : setLast;
  if (isTime && (target.name === "first" ? seconds < endTime : seconds >= firstTime)) return set(frameAt(seconds));
  target.ariaInvalid = true;
  say(`Give a time from ${clock(firstTime)} to ${clock(endTime)}.`);
};
$("#add").onclick = addBox;
$("#remove").onclick = removeBox;
$("#start-here").onclick = () => setFirst(player.frame);
$("#end-here").onclick = () => setLast(player.frame);
$("#whole-shot").onclick = () => changeBox((box) => ([box.first, box.last] = [shotAround(box.first)[0], shotAround(box.last)[1]]));
$("#hold").onclick = () => changeBox((box) => (box.keys = [[player.frame, ...placeOf(box, player.frame)]]));
