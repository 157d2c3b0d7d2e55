// The one command that applies every edit.
const QUOTING = {
  // A backslash goes outside the quotes too, as fish reads it inside them.
  posix: (word) => (/^[\w./][\w@%+=:,./-]*$|^-[\w@=:,.-]+$/.test(word) ? word : `'${word.replace(/['\\]/g, "'\\$&'")}'`),
  powershell: (word) => (/^--?[a-z]+$|^[a-z][\w./-]*$/i.test(word) ? word : `'${word.replace(/['‘’‚‛]/g, "$&$&")}'`),
};

// The page's own folder, if the files are still where it expects them. The command then works from any folder.
function pageFolder() {
  if (location.protocol !== "file:" || location.host || !player.linked) return null;
  try {
    return decodeURIComponent(location.pathname).replace(/[^/]*$/, "").replace(/^\/(?=[A-Za-z]:)/, "");
  } catch {
    return null; // its name is not text
  }
}

function commandWords() {
  const folder = pageFolder(), ids = (set) => [...set].sort((p, q) => p - q).join(",");
  // With ./ a name is not taken for an option, a camera's number or a URL.
  const path = (name) => (/^(\/|[A-Za-z]:[/\\])/.test(name) ? name : (folder ?? (/^[\d-]|:/.test(name) ? "./" : "")) + name);
  const words = ["streamdet", "redact", path(review.source), "--from", path(review.events)];
  if (edits.keep.size) words.push("--keep", ids(edits.keep));
  if (edits.also.size) words.push("--also", ids(edits.also));
  for (const { box, end_box, start, end } of edits.boxes.flatMap(stretchesOf))
    words.push(`--box=${box}${end_box ? `:${end_box}` : ""}@${start}-${end}`);
  words.push("-o", path(edits.output.trim() || review.output));
  return $("#overwrite").checked ? [...words, "--overwrite"] : words;
}

function showCommand() {
  if (!review) return;
  const states = groupBy(tracks, (track) => (isCovered(track) ? "covered" : stateOf(track)));
  const [covered, kept, uncovered] = ["covered", "kept", "uncovered"].map((state) => states.get(state) ?? []), left = unseenChecks();
  const parts = [`${count(covered.length, "appearance")} covered`, `${kept.length} left visible`, `${count(edits.boxes.length, "box", "boxes")} added`];
  if (uncovered.length) parts.push(`${uncovered.length} found but not covered`);
  $("#summary").replaceChildren(`${parts.join(", ")}. `, left ? element("strong", {}, `${count(left, "check")} not yet seen.`) : "");
  $("#where").textContent = `Run this in a terminal${pageFolder() ? "" : ", in the folder where this page was written"}:`;
  $("#command").textContent = commandWords().map(QUOTING[$("#shell").value]).join(" ");
  $("#saved").textContent = canSave ? "Your edits are saved in this browser." : "This browser does not save your edits.";
  lists.visible.fill([{ title: "These stay visible", items: kept }]);
}

$("#shell").onchange = $("#overwrite").onchange = showCommand;
$("#output").oninput = ({ target }) => {
  edits.output = target.value;
  saveEdits();
  showCommand();
};
$("#copy").onclick = async () => {
  getSelection().selectAllChildren($("#command"));
  try {
    await navigator.clipboard.writeText($("#command").textContent);
    say("The command is copied.");
  } catch {
    say("The command is selected. Copy it from there.");
  }
};
$("#reset").onclick = () => {
  change(() => Object.assign(edits, { keep: new Set(), also: new Set(), boxes: [] }));
  say("All edits are cleared. Undo brings them back.");
};
