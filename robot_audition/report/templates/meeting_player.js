// Playback state and the animation loop. Without audio, the browser's clock advances the time.
const MIN_SPAN_S = 2, INITIAL_SPAN_S = 180;
const player = { time: 0, isPlaying: false, lastFrameMs: 0, audio: null };
const display = { drawMap: drawTopView, isViewChanged: true, isFrameRequested: false };

if (getElement("audio")) {
  const audio = new Audio(URL.createObjectURL(new Blob([decodeBase64("audio")], { type: "audio/ogg" })));
  audio.addEventListener("error", () => {
    player.audio = null;
    getElement("audio-error").hidden = false;
  });
  // A headset's button or a phone call can also pause the audio.
  audio.addEventListener("pause", () => { if (player.audio?.paused && !audio.ended) setPlaying(false); });
  audio.addEventListener("play", () => { if (!audio.paused && !player.isPlaying) setPlaying(true); });
  document.body.append(player.audio = audio);
}

const hasAudio = () => player.audio && player.time < data.audioDuration;
const isTimeInView = () => view.start <= player.time && player.time <= view.start + view.span;

function advanceTime(nowMs) {
  const wasInView = isTimeInView(), elapsedS = Math.max(nowMs - player.lastFrameMs, 0) / 1000;
  player.time = hasAudio() && !player.audio.ended ? player.audio.currentTime : player.time + elapsedS;
  player.lastFrameMs = nowMs;
  if (player.time >= data.duration) {
    player.time = data.duration;
    setPlaying(false);
  }
  if (wasInView && !isTimeInView()) setView(player.time - 0.05 * view.span, view.span);
}

function drawPage() {
  if (display.isViewChanged) {
    drawTimeline();
    drawOverview();
    display.isViewChanged = false;
  }
  const state = getFrameState(player.time);
  updateMapCaption(state, display.drawMap(state));
  highlightUtterances(player.time);
  getElement("playhead").hidden = !isTimeInView();
  getElement("playhead").style.transform = `translateX(${timeToX(player.time)}px)`;
  getElement("clock").firstChild.textContent = formatTime(player.time);
  getElement("timeline").ariaValueNow = player.time.toFixed(2);
  getElement("timeline").ariaValueText = formatTime(player.time);
}

function requestFrame() {
  if (display.isFrameRequested) return;
  display.isFrameRequested = true;
  requestAnimationFrame((nowMs) => {
    if (player.isPlaying) advanceTime(nowMs);
    drawPage();
    display.isFrameRequested = false;
    if (player.isPlaying) requestFrame();
  });
}

const limitSpan = (span) => Math.min(Math.max(span, MIN_SPAN_S), data.duration);

function setView(start, span) {
  view.span = limitSpan(span);
  view.start = clamp(start, 0, data.duration - view.span);
  display.isViewChanged = true;
  requestFrame();
}

function zoomView(factor, fixedTime = isTimeInView() ? player.time : view.start + view.span / 2) {
  const span = limitSpan(view.span / factor);
  setView(fixedTime - (fixedTime - view.start) * span / view.span, span);
}

function syncAudio() {
  // play() rejects if a pause follows it at once; a real failure raises the "error" event.
  if (player.isPlaying && hasAudio()) player.audio.play().catch(() => {});
  else if (!player.isPlaying) player.audio?.pause();
}

function seekTo(time) {
  player.time = clamp(time, 0, data.duration);
  if (player.audio) player.audio.currentTime = player.time;
  syncAudio();
  if (!isTimeInView()) setView(player.time - view.span / 2, view.span);
  requestFrame();
}

function setPlaying(isPlaying) {
  if (isPlaying && player.time >= data.duration) seekTo(0);
  player.isPlaying = isPlaying;
  player.lastFrameMs = performance.now();
  syncAudio();
  // The audio has advanced since the last animation frame.
  if (!isPlaying && hasAudio() && !player.audio.ended) player.time = Math.min(player.audio.currentTime, data.duration);
  getElement("play").classList.toggle("playing", isPlaying);
  getElement("play").ariaLabel = isPlaying ? "Pause" : "Play";
  requestFrame();
}

function redrawNow() {
  display.isViewChanged = true;
  drawPage();
}

addEventListener("resize", () => setView(view.start, view.span));
// Printing changes the colours and the width, and does not wait for an animation frame.
for (const query of ["(prefers-color-scheme: dark)", "print"]) matchMedia(query).addEventListener("change", redrawNow);
setView(0, data.duration > 2 * INITIAL_SPAN_S ? INITIAL_SPAN_S : data.duration);
