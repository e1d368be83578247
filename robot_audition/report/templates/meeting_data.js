// Decodes the page's data. Angles are degrees, positive to the left; lengths are metres.
const getElement = (id) => document.getElementById(id);
const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
const toRadians = (degrees) => degrees * Math.PI / 180;
const data = JSON.parse(getElement("data").textContent);

function decodeBase64(id) {
  const text = atob(getElement(id).textContent);
  const bytes = new Uint8Array(text.length);
  for (let index = 0; index < text.length; index++) bytes[index] = text.charCodeAt(index);
  return bytes;
}

function decompressBytes(id) {
  const stream = new Blob([decodeBase64(id)]).stream();
  return new Response(stream.pipeThrough(new DecompressionStream("deflate"))).arrayBuffer();
}

// The 16-bit array in element `id`, multiplied by `scale`, as rows of `data.columnCount` values.
async function decodeRows(id, scale) {
  const integers = new Int16Array(await decompressBytes(id)), values = new Float32Array(integers.length);
  for (let index = 0; index < values.length; index++) {
    values[index] = integers[index] === data.nanSentinel ? NaN : integers[index] * scale;
  }
  return Array.from({ length: values.length / data.columnCount }, (_, row) =>
    values.subarray(row * data.columnCount, (row + 1) * data.columnCount));
}

const getColumn = (time) => clamp(Math.floor(time / data.stepS + 1e-6), 0, data.columnCount - 1);
const containsTime = ([start, end], time) => start <= time && time < end;
const isSpeaking = (turns, time) => turns.some((turn) => containsTime(turn, time));

const evidence = new Uint8Array(await decompressBytes("evidence"));
const [headYaw, ...angleRows] = await decodeRows("tracks", 1 / data.stepsPerDegree);
// Positions are relative to `data.floor.origin`.
const [headX, headY, ...distanceRows] = data.floor ? await decodeRows("lengths", data.floor.stepM) : [];
const trueAzimuths = angleRows.slice(3 * data.speakers.length);

const speakers = data.speakers.map((speaker, index, { length }) => {
  const azimuth = angleRows[index], speakingMask = new Uint8Array(data.columnCount);
  for (const [start, end] of speaker.turns) speakingMask.fill(1, getColumn(start), getColumn(end) + 1);
  return {
    ...speaker, azimuth, speakingMask,
    azimuthStd: angleRows[length + index], ambiguous: angleRows[2 * length + index],
    distance: distanceRows[index], distanceStd: distanceRows[length + index],
    firstColumn: azimuth.findIndex(Number.isFinite),
  };
});

// The speakers and sounds to show at `time`. `upcoming` speakers are first detected later.
// An `active` speaker is not `present` if the turn was another live id's at the time.
function getFrameState(time) {
  const column = getColumn(time);
  const present = speakers.filter(({ azimuth }) => Number.isFinite(azimuth[column]));
  const upcoming = speakers.filter(({ firstColumn }) => firstColumn > column);
  return {
    column, present,
    upcoming: present.length + upcoming.length <= 12 ? upcoming : [],
    active: speakers.filter(({ turns }) => isSpeaking(turns, time)),
    soundAzimuths: data.sounds.filter((sound) => containsTime(sound, time)).map((sound) => sound[2]),
    robotSpeaking: isSpeaking(data.robotTurns, time),
  };
}

function formatTime(time, decimals = 0) {
  const scale = 10 ** decimals, truncated = Math.floor(time * scale + 1e-6) / scale;
  const seconds = (truncated % 60).toFixed(decimals).padStart(decimals ? 3 + decimals : 2, "0");
  const minute = Math.floor(truncated / 60) % 60, hours = Math.floor(truncated / 3600);
  return hours ? `${hours}:${String(minute).padStart(2, "0")}:${seconds}` : `${minute}:${seconds}`;
}
