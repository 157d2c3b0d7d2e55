// Playing and seeking a video, or a picture for each frame. Each frame is copied as it arrives, together with its
// number, so that what is drawn over it always belongs to it.
const video = $("video"), chooser = $("#choose input"), still = element("canvas");
const MAX_SIDE = 1920, PICTURES = media.pictures.length > 0 || data.photos || (data.files.length > 0 && !media.link);
const player = {
  frame: 0, // the one that is shown, or is being sought
  time: firstTime,
  shown: null, // {frame, time} of `still`
  stopAt: Infinity,
  usable: false,
  linked: false, // whether the video lies where the page expects it
  playing: false,
};
let pictureTimer, seekTimer, chosenPictures = new Map(), isVerified = false;
// The browser's time, less ours. Browsers disagree on when a picture that starts late begins, so then it is null until
// the first frame has told.
let offset = null;
const STARTS_LATE = media.origin + media.first > 0.02;

function seek(frame) {
  player.frame = frame = clamp(frame, 0, times.length - 1);
  player.time = times[frame] ?? firstTime;
  player.stopAt = Infinity;
  if (PICTURES) loadPicture(frame);
  // A seek to a frame's very start may show the one before.
  else if (player.usable && offset !== null) video.currentTime = offset + player.time + Math.min((frameEnd(frame) - player.time) / 2, 0.008);
  showTime();
}

// `last` is the frame at which to pause.
function play(last = times.length - 1) {
  if (data.photos || !player.usable) return;
  player.stopAt = last;
  setPlaying(true);
  if (PICTURES) loadPicture(player.frame);
  else video.play().catch(() => setPlaying(!video.paused));
}

function pause() {
  video.pause();
  clearTimeout(pictureTimer);
  setPlaying(false);
}

function setPlaying(playing) {
  player.playing = playing;
  $("#play").classList.toggle("active", playing);
  $("#play").ariaLabel = playing ? "Pause" : "Play";
  drawPicture();
}

function playOrPause() {
  if (player.playing) return pause();
  if (player.frame >= times.length - 1) seek(0);
  play();
}

function step(frames) {
  pause();
  seek(player.frame + frames);
}

function arrived(source, time, frame = frameAt(time)) {
  const last = Math.min(player.stopAt, times.length - 1);
  if (player.playing && frame >= last && !video.seeking) {
    pause();
    if (!PICTURES) seek(last); // it may have run on
    if (frame > last) return;
  }
  if (!PICTURES && (time + SLACK < firstTime || time + SLACK >= endTime)) return; // it was not searched
  const [width, height] = sizeAt(frame), scale = Math.min(MAX_SIDE / Math.max(width, height), 1);
  [still.width, still.height] = [Math.round(width * scale), Math.round(height * scale)];
  const pen = still.getContext("2d"), [across, down] = media.rotate % 180 ? [still.height, still.width] : [still.width, still.height];
  pen.fillRect(0, 0, still.width, still.height); // what is transparent stays unseen
  pen.translate(still.width / 2, still.height / 2);
  pen.rotate((media.rotate * Math.PI) / 180);
  pen.drawImage(source, -across / 2, -down / 2, across, down);
  player.shown = { frame, time };
  if (!video.seeking) Object.assign(player, player.shown);
  drawPicture();
  showTime();
}

function showTime() {
  const name = data.files[player.frame] ?? data.name;
  const [now, rest] = data.photos
    ? [name, `${player.frame + 1} of ${times.length}`]
    : [clock(player.time, 2), `/ ${clock(endTime)} ${data.files.length ? name : ""}`];
  $("#clock").replaceChildren(now, " ", element("small", {}, rest));
  followOnTimeline();
  showBoxPlace();
}

function refuse(why) {
  player.usable = false;
  player.shown = null;
  pause();
  $("#why").textContent = why;
  $("#choose").hidden = false;
}

// Whether a size is the frame's. Browsers stretch pixels that are not square in their own ways, so that is allowed.
function hasOurShape(width, height, frame) {
  const [across, down] = media.rotate % 180 ? sizeAt(frame).reverse() : sizeAt(frame);
  const isAlike = Math.abs((width * down) / (height * across) - 1) < 0.02;
  return isAlike && (!review || Math.abs(width - across) < 3 || Math.abs(height - down) < 3);
}

function loadPicture(frame) {
  clearTimeout(pictureTimer);
  const name = data.files[frame] ?? data.name, image = new Image(), began = performance.now();
  const link = chosenPictures.get(name.split("/").pop()) ?? media.pictures[frame];
  image.onerror = () => {
    const why = /\.(jpe?g|png|webp|gif|bmp|avif)$/i.test(name) ? "is not where this page expects it" : "is in a format that this browser does not show";
    if (frame === player.frame) refuse(`${name} ${why}.`);
  };
  image.onload = () => {
    if (frame !== player.frame) return;
    if (!hasOurShape(image.naturalWidth, image.naturalHeight, frame))
      return refuse(`This is not the picture that was searched: ${name} was ${sizeAt(frame).join("×")}.`);
    $("#choose").hidden = player.usable = true;
    player.linked = !chosenPictures.size;
    arrived(image, times[frame], frame);
    const wait = ((frameEnd(frame) - times[frame]) * 1000) / $("#speed").value - (performance.now() - began);
    if (player.playing) pictureTimer = setTimeout(() => loadPicture(++player.frame), wait);
  };
  if (link) image.src = link;
  else image.onerror();
}

function whyItWillNotPlay() {
  const remedy = "Run streamdet report again with --proxy copy.mp4, which writes a copy that plays.";
  const isChosen = video.src.startsWith("blob:");
  if (media.format && !video.canPlayType(media.type)) return `This browser cannot play ${media.format}. ${remedy}`;
  if (isChosen || video.readyState || video.error?.code === MediaError.MEDIA_ERR_DECODE)
    return `This browser cannot decode ${isChosen ? "that file" : data.name}${media.format && ` (${media.format})`}. ${remedy}`;
  return `The video is not where this page expects it, at ${media.name} from its own folder, or the browser may not read it there.`;
}

function checkVideo() {
  if (!video.videoWidth) return refuse(whyItWillNotPlay());
  const wrong = `This is not the ${data.name} that was searched:`, size = `${video.videoWidth}×${video.videoHeight}`;
  const lasts = media.durations.some((seconds) => Math.abs(video.duration - seconds) < (media.size ? 0.25 : 1));
  // Browsers only guess the length of a file whose clock starts late.
  if (!isVerified && media.durations.length && isFinite(video.duration) && media.origin + media.first < 1 && !lasts) {
    const appeal = video.src.startsWith("blob:") ? "" : " If it is the right file after all, choose it to have its content checked.";
    return refuse(`${wrong} it lasts ${clock(video.duration)}, not ${clock(media.durations[0])}.${appeal}`);
  }
  if (!hasOurShape(video.videoWidth, video.videoHeight, 0))
    return refuse(`This browser shows the video at ${size}, but ${sizeAt(0).join("×")} was searched. If it is the right file, run streamdet report again with --proxy copy.mp4.`);
  $("#choose").hidden = player.usable = true;
  player.linked = !video.src.startsWith("blob:");
  offset = STARTS_LATE ? null : media.origin;
  seek(player.frame);
  showCommand();
}

const MAX_HASHED = 2 ** 30; // bytes

// Whether a file is the very one that the page was made for; undefined if that cannot be told.
async function isOurs(file) {
  if (media.size) {
    if (file.size !== media.size) return false;
    let [low, high] = [1, 0]; // Adler-32
    for (let n = 0; n < constants.samples; n++) {
      const at = Math.floor((Math.max(file.size - constants.sampleBytes, 0) * n) / (constants.samples - 1));
      for (const byte of new Uint8Array(await file.slice(at, at + constants.sampleBytes).arrayBuffer()))
        high = (high + (low = (low + byte) % 65521)) % 65521;
    }
    return high * 65536 + low === media.checksum;
  }
  if (!data.sha256 || !crypto.subtle || file.size > MAX_HASHED) return undefined;
  const digest = new Uint8Array(await crypto.subtle.digest("SHA-256", await file.arrayBuffer()));
  return [...digest].map((byte) => byte.toString(16).padStart(2, "0")).join("") === data.sha256;
}

async function useChosenFiles() {
  const files = [...chooser.files];
  chooser.value = "";
  if (!files.length) return;
  if (PICTURES) {
    for (const file of files) chosenPictures.set(data.files.length ? file.name : data.name, URL.createObjectURL(file));
    return loadPicture(player.frame);
  }
  isVerified = await isOurs(files[0]);
  // In a review, the likeliest wrong copy is one that is already covered, and has the same size and length.
  if (isVerified === false && review)
    return refuse(`${files[0].name} is not the file that this page was made for: its content differs. Choose ${media.name.split("/").pop() || data.name}.`);
  if (!isVerified) say("Only the shape and length of this copy are checked.");
  video.src = URL.createObjectURL(files[0]);
}

function startPlayer() {
  chooser.multiple = PICTURES;
  chooser.onchange = useChosenFiles;
  if (PICTURES) return seek(0);
  video.onloadedmetadata = checkVideo;
  video.onerror = () => refuse(whyItWillNotPlay());
  video.onpause = video.onplay = () => setPlaying(!video.paused);
  const watch = (_, { mediaTime }) => {
    video.requestVideoFrameCallback(watch);
    if (!player.usable) return;
    if (offset === null) {
      offset = mediaTime - media.first;
      if (player.time > media.first + SLACK) return seek(player.frame);
    }
    arrived(video, mediaTime - offset);
  };
  video.requestVideoFrameCallback(watch);
  video.onseeked = () => {
    clearTimeout(seekTimer);
    seekTimer = setTimeout(() => {
      if (!player.playing && !video.seeking && Math.abs(video.currentTime - offset - player.shown?.time) > 1 + frameEnd(player.frame) - times[player.frame])
        say("This browser cannot reach that frame. Run streamdet report again with --proxy copy.mp4.");
    }, 1500);
  };
  if (media.link) video.src = media.link;
  else refuse(`This page was made without its video, ${data.name}.`);
  showTime();
}
