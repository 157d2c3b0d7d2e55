// The lists beside the player. Only the page of a list that is on show exists as elements.
class List {
  // `look(item)` gives {title, lines, picture, track, tint, seen, open}: what an item says now, and what a click does.
  constructor(name, look, empty = "") {
    Object.assign(this, { name, look, empty, box: $(`#${name}`), items: [], groups: [], page: 0, nodes: new Map() });
    this.previous = element("button", { ariaLabel: "Previous page", onclick: () => this.turn(this.page - 1) }, "‹");
    this.next = element("button", { ariaLabel: "Next page", onclick: () => this.turn(this.page + 1) }, "›");
    this.choice = element("select", { ariaLabel: "Page", onchange: () => this.turn(this.choice.selectedIndex) });
    this.nav = element("nav", { id: `${name}-pages`, hidden: true }, this.previous, this.choice, this.next);
    this.box.before(this.nav);
  }

  // A group is {items, title, note, person}. One with no title has no heading.
  fill(groups, page = this.page) {
    const before = this.items.length, size = constants.page;
    this.items = groups.flatMap((group) => group.items);
    this.groups = groups.flatMap((group) => group.items.map(() => group));
    const total = this.items.length, starts = Array.from({ length: Math.ceil(total / size) }, (_, n) => n * size);
    if (total !== before) this.choice.replaceChildren(...starts.map((n) => new Option(`${n + 1} to ${Math.min(n + size, total)} of ${total}`)));
    this.nav.hidden = total <= size;
    this.turn(clamp(page, 0, starts.length - 1));
  }

  turn(page) {
    this.choice.selectedIndex = this.page = page;
    this.previous.disabled = page === 0;
    this.next.disabled = page >= this.choice.length - 1;
    const first = page * constants.page, nodes = new Map();
    this.items.slice(first, first + constants.page).forEach((item, n) => {
      const group = this.groups[first + n], key = group.person ? group : group.title;
      if (group.title && !nodes.has(key)) nodes.set(key, heading(group, this.nodes.get(key)));
      nodes.set(item, itemNode(this.look(item), item === (this === lists.checks ? moment : chosen), this.nodes.get(item)));
    });
    this.nodes = nodes;
    const wanted = nodes.size ? [...nodes.values()] : [element("p", { className: "hint group" }, this.empty)];
    if (wanted.length === this.box.children.length && wanted.every((node, n) => node === this.box.children[n])) return;
    const focused = document.activeElement;
    this.box.replaceChildren(...wanted);
    if (this.box.contains(focused)) focused.focus({ preventScroll: true });
  }

  reveal(item) {
    const place = this.items.indexOf(item);
    this.turn(place < 0 ? this.page : Math.floor(place / constants.page));
    this.nodes.get(item)?.scrollIntoView({ block: "nearest" });
  }
}

// These two bring `node` up to date, or make it.
function heading({ title, note, items, person }, node) {
  node ??= element("div", { className: "group" }, element("div"), review && person && element("button"));
  node.firstChild.replaceChildren(element("h2", {}, title), element("small", {}, note));
  if (review && person) {
    const found = items.filter((track) => track.covered), isKept = !found.some(isCovered);
    node.lastChild.textContent = isKept ? "Cover in every shot" : "Keep in every shot";
    node.lastChild.onclick = () => {
      setCovered(isKept ? items : found, isKept);
      say(`${title} ${isKept ? "is covered" : "stays visible"} in ${count((isKept ? items : found).length, "appearance")}.`);
    };
  }
  return node;
}

function itemNode({ title, lines, picture: source, track, tint, seen: isSeen, open }, isChosen, node) {
  const toggles = review && canToggle(track);
  node ??= element("div", {},
    element("button", { className: "open" }, source && element("img", { src: source, alt: "", loading: "lazy" }), element("span", { className: "words" })),
    toggles && element("button", { className: "toggle", onclick: () => toggle(track) }));
  node.className = `item${isChosen ? " chosen" : ""}${isSeen ? " seen" : ""}`;
  node.style.setProperty("--tint", tint ?? (track ? colourOf(track) : ""));
  node.firstChild.onclick = open;
  const state = review && track && element("span", { className: "state" }, STATE_WORDS[stateOf(track)]);
  const words = [element("b", {}, title), ...lines.filter(Boolean).map((line) => element("small", {}, line)), state].filter(Boolean);
  const place = node.querySelector(".words");
  if (place.textContent !== words.map((each) => each.textContent).join("")) place.replaceChildren(...words);
  if (toggles) {
    const action = isCovered(track) ? "Keep visible" : "Cover";
    if (node.lastChild.textContent !== action) node.lastChild.textContent = action;
    node.lastChild.ariaLabel = `${action}: ${titleOf(track)}`;
  }
  return node;
}

const whenOf = (first, end) => (data.photos ? (data.files[frameAt(first)] ?? data.name) : `${clock(first)}–${clock(end)}`);

function lookOfEntry(item) {
  const open = () => playItem(item);
  if (item.box) return { title: "cover", lines: [whenOf(item.start, item.end), item.note], picture: item.picture, tint: TINTS.box, open };
  const screen = !data.photos && `${duration(item.screen)} on screen`, doubt = item.sure === false && `scores ${item.score.toFixed(2)}`;
  return { title: item.name, lines: [whenOf(item.first, item.end), doubt || screen], picture: item.picture, track: item, open };
}

const MOMENT_WORDS = {
  starts: ["A cover starts in mid-picture", "Is the face showing just before?"],
  stops: ["A cover stops in mid-picture", "Is the face still showing?"],
  doubt: ["A kept face is covered here", "It may be someone else for a moment."],
};

function lookOfCheck(check) {
  const { kind, track } = check, common = { picture: track.picture, seen: edits.seen.has(check.key), open: () => openCheck(check) };
  if (!kind) return { ...common, track, title: titleOf(track), lines: [whenOf(track.first, track.end), isCovered(track) === track.covered ? track.reason : `${STATE_WORDS[stateOf(track)]}, as you chose.`] };
  const [title, question] = MOMENT_WORDS[kind];
  return { ...common, title, lines: [`${clock(times[check.frame])} · ${titleOf(track)}`, question], tint: TINTS.covered };
}

const lookOfShot = ({ number, first, end }) => ({
  title: `Shot ${number}`,
  lines: [`${clock(first)} · ${duration(end - first)}`],
  open: () => seek(frameAt(first)),
});

const lists = {
  entries: new List("entries", lookOfEntry, "Nothing was found."),
  shots: new List("shots", lookOfShot),
  checks: new List("checks", lookOfCheck, "Nothing is in doubt. Watch the whole of it all the same."),
  boxes: new List("boxes", lookOfBox),
  visible: new List("visible", lookOfEntry),
};

function groupBy(items, key) {
  const groups = new Map();
  for (const item of items) (groups.get(key(item)) ?? groups.set(key(item), []).get(key(item))).push(item);
  return groups;
}

// People by screen time; then other sure appearances, doubtful ones, and those that are not covered.
function fillEntries() {
  const label = $("#label").value, listed = tracks.filter((track) => !label || track.label === label);
  const weight = { first: () => 0, screen: (track) => track.screen, prominence: (track) => track.screen * track.height ** 2 }[$("#order").value];
  listed.sort((p, q) => weight(q) - weight(p));
  const known = new Set(listed.filter((track) => track.sure !== false).map((track) => track.identity).filter(Boolean));
  const people = [...groupBy(listed.filter((track) => known.has(track.identity)), (track) => track.identity)].map(([title, items]) => {
    const seconds = items.reduce((sum, track) => sum + track.screen, 0), appearances = count(items.length, "appearance");
    return { title, items, seconds, person: true, note: data.photos ? appearances : `${duration(seconds)} on screen · ${appearances}` };
  });
  const rest = groupBy(listed.filter((track) => !known.has(track.identity)), (track) => (track.sure !== false ? "sure" : track.covered));
  const groups = [
    ...people.sort((p, q) => q.seconds - p.seconds),
    { items: rest.get("sure") ?? [], title: people.length ? "Others" : review ? "Sure" : "Appearances", note: "One person may have several." },
    { items: rest.get(true) ?? [], title: "Doubtful", note: "Covered, to be safe. Keep any that is a false alarm." },
    { items: rest.get(false) ?? [], title: "Found, but not covered", note: "These scored too little. Cover any that is real." },
    { items: label ? [] : data.added, title: "Covers in the event file", note: "To change one, edit its line." },
  ];
  lists.entries.fill(groups, 0);
}

const allChecks = !review ? [] : [
  ...tracks.filter((track) => track.covered && !track.sure).map((track) => ({ track, key: `${track.id}`, group: "Doubtful" })),
  ...review.moments.map(([kind, frame, id, ellipse, x, y, a, b, tilt]) =>
    ({ kind, frame, track: trackById.get(id), shape: { x, y, a, b, tilt, ellipse }, key: `${id} ${kind} ${frame}`, group: "Moments" })),
  ...tracks.filter((track) => track.covered === false).sort((p, q) => q.score - p.score)
    .map((track) => ({ track, key: `${track.id}`, group: "Found, but not covered" })),
];

// A cover's ends matter only while there is a cover, and a doubt only while the face is kept.
const matters = ({ kind, track }) => !kind || (kind === "doubt" ? edits.keep.has(track.id) : isCovered(track));
const unseenChecks = () => lists.checks.items.filter((check) => !edits.seen.has(check.key)).length;

function fillChecks() {
  lists.checks.fill([...groupBy(allChecks.filter(matters), (check) => check.group)].map(([title, items]) => ({ title, items })));
  const total = lists.checks.items.length, left = unseenChecks();
  $("#progress").textContent = `${(total - left).toLocaleString("en")} of ${total.toLocaleString("en")} seen`;
  $("#checks-tab small").textContent = left || "✓";
}

function openCheck(check) {
  moment = check;
  edits.seen.add(check.key);
  saveEdits();
  if (check.kind) {
    choose(check.track);
    pause();
    seek(check.frame);
  } else playItem(check.track);
  fillChecks();
  lists.checks.reveal(check);
}

function stepThroughChecks(way) {
  const from = moment ? allChecks.indexOf(moment) : -1;
  const ahead = way > 0 ? allChecks.slice(from + 1) : allChecks.slice(0, Math.max(from, 0)).reverse();
  const next = ahead.find((check) => matters(check) && (moment || !edits.seen.has(check.key))) ?? ahead.find(matters);
  if (next) openCheck(next);
  else say(way > 0 ? "That was the last one." : "That is the first one.");
}

// Mark something in the picture, on the timeline and in its list.
function choose(item) {
  chosen = item;
  if (item?.keys) openTab("boxes");
  else if (item && !(tab === "checks" && moment?.track === item) && tab !== "finish") openTab("entries");
  for (const list of [lists.entries, lists.visible]) list.reveal(item);
  showBoxes();
  drawTimeline();
  drawPicture();
}

// Play an appearance, a box or a `cover` line to its end, from its start or from a frame.
function playItem(item, from) {
  const [first, last] = item.keys ? [item.first, item.last]
    : item.box ? [frameAt(item.start), frameAt(item.end)]
    : [frameAt(item.first), frameAt(item.end - 2 * SLACK)];
  choose(item);
  pause();
  seek(from ?? first);
  if (last > player.frame) play(last);
}
