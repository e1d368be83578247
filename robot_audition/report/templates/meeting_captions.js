// The text that follows the playback time: the map's caption and key, and the current utterance.
const utterances = Array.from(document.querySelectorAll("#transcript li"), (element) =>
  ({ element, interval: [Number(element.dataset.start), Number(element.dataset.end)] }));

function createElement(tag, ...children) {
  const element = document.createElement(tag);
  element.append(...children);
  return element;
}

function updateMapCaption({ column, active, soundAzimuths, robotSpeaking }, markers) {
  const phrases = active.map(({ name, azimuth, distance }) => {
    const range = Number.isFinite(distance?.[column]) ? `, ${distance[column].toFixed(1)} m` : "";
    const direction = Number.isFinite(azimuth[column]) ? ` at ${Math.round(azimuth[column])}°` : "";
    return [createElement("bdi", name), direction, range];
  });
  if (robotSpeaking) phrases.push([phrases.length ? "the robot" : "The robot speaks"]);
  const speech = phrases.flatMap((phrase, index) => index ? [" and ", ...phrase] : phrase);
  getElement("speech-caption").replaceChildren(...speech.length ? speech : ["No one speaks"]);
  const sounds = soundAzimuths.map((azimuth) => `Sound at ${azimuth}°`);
  getElement("head-caption").textContent = [`Head at ${Math.round(headYaw[column] || 0)}°`, ...sounds].join(". ");
  const kinds = markers.flatMap(({ kind, isBearingOnly }) => isBearingOnly ? [kind, "bearing"] : kind);
  for (const item of getElement("map-key").children) item.hidden = !kinds.includes(item.dataset.kind);
}

function highlightUtterances(time) {
  for (const { element, interval } of utterances) {
    const isCurrent = containsTime(interval, time), list = element.parentElement;
    if (isCurrent === (element.ariaCurrent === "true")) continue;
    element.ariaCurrent = isCurrent ? "true" : null;
    const offset = element.offsetTop - list.scrollTop;
    const isVisible = offset >= 0 && offset + element.offsetHeight <= list.clientHeight;
    // Scrolls only the list, and not while the user reads it under the mouse or selects text.
    const isInUse = (matchMedia("(hover: hover)").matches && list.matches(":hover")) || !getSelection().isCollapsed;
    if (isCurrent && !isVisible && !isInUse) list.scrollTop = element.offsetTop - list.clientHeight / 4;
  }
}
