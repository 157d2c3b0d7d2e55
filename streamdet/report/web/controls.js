// Tabs, buttons and keys, and starting the page.
const tabs = [...document.querySelectorAll("[role=tab]")];
let tab;

function openTab(name) {
  tab = name;
  for (const button of tabs) {
    const isOpen = button.id === `${name}-tab`;
    button.ariaSelected = isOpen;
    $(`#${button.id.replace("tab", "panel")}`).hidden = !isOpen;
  }
  if (name === "finish") showCommand();
}

// After any edit.
function refresh() {
  lists.entries.turn(lists.entries.page);
  if (review) fillChecks();
  showBoxes();
  showCommand();
  $("#undo").disabled = !undoable.length;
  arrangeTimeline();
  drawPicture();
}

function stepThroughList(way) {
  picture.focus({ preventScroll: true });
  if (review && tab !== "entries" && tab !== "shots") {
    openTab("checks");
    return stepThroughChecks(way);
  }
  if (tab === "shots") return seek(frameAt(data.shots[lastUpTo(data.shots, player.time) + way] ?? player.time));
  const next = lists.entries.items[lists.entries.items.indexOf(chosen) + way];
  if (next) playItem(next);
}

function onArrow(across, down, { shiftKey, target }) {
  if (chosenBox()) nudgeBox(across, down, shiftKey);
  else if (down) return false; // it scrolls a list
  else if (target.role === "tab") {
    const shown = tabs.filter((button) => button.offsetParent), next = shown.at((shown.indexOf(target) + across) % shown.length);
    next.focus();
    next.click();
  } else step(shiftKey && !data.photos ? frameAt(player.time + across) - player.frame || across : across);
}

const KEYS = {
  " ": ({ target }) => !target.matches("button") && playOrPause(),
  arrowleft: (event) => onArrow(-1, 0, event),
  arrowright: (event) => onArrow(1, 0, event),
  arrowup: (event) => onArrow(0, -1, event),
  arrowdown: (event) => onArrow(0, 1, event),
  ",": () => step(-1),
  ".": () => step(1),
  n: () => stepThroughList(1),
  p: () => stepThroughList(-1),
  k: () => toggle(chosen),
  b: addBox,
  i: () => data.photos || setFirst(player.frame),
  o: () => data.photos || setLast(player.frame),
  delete: removeBox,
  backspace: removeBox,
  u: undo,
  v: () => {
    $("#view").selectedIndex = ($("#view").selectedIndex + 1) % 3;
    drawPicture();
  },
  m: () => $("#mute").click(),
  f: () => $("#full").click(),
  "?": () => $("#keys").showModal(),
  escape: () => choose(null),
};

document.onkeydown = (event) => {
  const key = event.key.toLowerCase(), { target } = event;
  if (target.matches("input:not([type=checkbox])") && key === "escape") return picture.focus();
  if (target.closest("input, dialog") || (target.matches("select") && !/^[a-z?,.]$/.test(key)) || event.altKey) return;
  const action = event.ctrlKey || event.metaKey ? key === "z" && !event.shiftKey && undo : Object.hasOwn(KEYS, key) && KEYS[key];
  if (action && action(event) !== false) event.preventDefault();
};

// After a click with a pointer, Space should play or pause, and not press that button again.
document.onclick = ({ detail, target }) => {
  if (detail && document.activeElement.matches("button") && !target.closest("dialog")) picture.focus({ preventScroll: true });
};

for (const button of tabs) button.onclick = () => openTab(button.id.replace("-tab", ""));
$("#play").onclick = playOrPause;
$("#back").onclick = () => step(-1);
$("#forward").onclick = () => step(1);
$("#speed").onchange = ({ target }) => (video.defaultPlaybackRate = video.playbackRate = +target.value);
$("#view").onchange = drawPicture;
$("#undo").onclick = undo;
$("#mute").onclick = () => ($("#mute").ariaPressed = $("#mute").classList.toggle("active", (video.muted = !video.muted)));
$("#full").hidden = !document.fullscreenEnabled;
$("#full").onclick = () => (document.fullscreenElement ? document.exitFullscreen() : $("#player").requestFullscreen());
$("#help").onclick = KEYS["?"];
$("#next").onclick = () => stepThroughChecks(1);
$("#previous").onclick = () => stepThroughChecks(-1);
$("#label").onchange = $("#order").onchange = () => {
  fillEntries();
  arrangeTimeline();
};

function startReview() {
  loadEdits();
  $("#order").value = "prominence";
  Object.assign($("#output"), { value: edits.output, placeholder: review.output });
  $("#shell").value = review.windows ? "powershell" : "posix";
  onbeforeunload = (event) => {
    if (!canSave && undoable.length) event.preventDefault();
  };
  onstorage = ({ key }) => {
    if (key !== STORE) return; // the same page, in another tab
    loadEdits();
    undoable.length = 0;
    refresh();
  };
}

async function start() {
  document.body.classList.toggle("photos", data.photos);
  $("#screen").style.setProperty("--shape", sizeAt(0).join(" / "));
  openTab("entries");
  times = (await unpack(data.times, Float64Array)).map((microseconds) => microseconds / 1e6);
  const labels = groupBy(tracks, (track) => track.label);
  for (const [label, some] of labels) $("#label").add(new Option(`${label} (${some.length})`, label));
  $("#label").parentNode.hidden = labels.size < 2;
  if (labels.size === 1 && labels.has("face")) $("#entries-tab").firstChild.data = "Faces ";
  $("#entries-tab small").textContent = tracks.length;
  $("#shots-tab small").textContent = data.shots.length;
  if (review) startReview();
  lists.shots.fill([{ items: data.shots.map((first, n) => ({ number: n + 1, first, end: data.shots[n + 1] ?? endTime })) }]);
  fillEntries();
  refresh();
  startPlayer();
  new ResizeObserver(drawPicture).observe(picture);
  new ResizeObserver(drawTimeline).observe(timeline);
  matchMedia("(prefers-color-scheme: dark)").onchange = drawTimeline;
  document.body.dataset.ready = true;
}

start();
