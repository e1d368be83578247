// Lanes of intervals above a plot of room azimuth, for the time range in `view`.
// `plotLeft` and `plotWidth` are the time axis's extent in pixels.
const view = { start: 0, span: data.duration, plotLeft: 0, plotWidth: 1 };
const AXIS_HEIGHT = 22, THIN_LANE_HEIGHT = 15, NAME_LEFT = 22, BADGE_RADIUS = 8;
const LANE_HEIGHT = (speakers.length > 8 ? 18 : 23) + (data.errors.length ? 5 : 0);
const MIN_LABEL_WIDTH = 74, MAX_LABEL_FRACTION = 0.4, NAME_STYLE = { weight: 600, align: "left" };
const TICKS_S = [0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21600, 86400];
const timeToX = (time) => view.plotLeft + (time - view.start) / view.span * view.plotWidth;

// Label, intervals and the name of the theme colour of each lane below the speakers'.
const thinLanes = [
  ...[["Robot", data.robotTurns, "muted"], ["Sounds", data.sounds, "muted"]].filter((lane) => lane[1].length),
  ...data.errors.map((lane) => [...lane, "foreground"]),
];

// The range of all azimuths, with a margin, in steps of 30 degrees.
function computeAzimuthRange() {
  if (!speakers.length) return [-180, 180];
  let low = 0, high = 0;
  const soundAzimuths = data.sounds.map((sound) => sound[2]);
  for (const track of [headYaw, soundAzimuths, ...trueAzimuths, ...speakers.map(({ azimuth }) => azimuth)]) {
    for (const value of track) {
      if (value < low) low = value;
      if (value > high) high = value;
    }
  }
  return [Math.max(30 * Math.floor(low / 30 - 0.4), -180), Math.min(30 * Math.ceil(high / 30 + 0.4), 180)];
}

const [minAzimuth, maxAzimuth] = computeAzimuthRange();

// Yields the x and width of each visible interval, and the interval.
function* iterateVisibleIntervals(intervals, { left, right }) {
  for (const interval of intervals) {
    const startX = Math.max(timeToX(interval[0]), left), endX = Math.min(timeToX(interval[1]), right);
    if (endX > startX) yield [startX, Math.max(endX - startX, 1), interval];
  }
}

function drawLane({ context, inset }, plot, intervals, y, height, colour) {
  context.fillStyle = inset;
  context.fillRect(plot.left, y, plot.right - plot.left, height);
  context.fillStyle = colour;
  context.beginPath();
  for (const [x, width] of iterateVisibleIntervals(intervals, plot)) context.roundRect(x, y, width, height, 3);
  context.fill();
}

function drawLanes(surface, plot) {
  const { context, foreground, muted } = surface;
  speakers.forEach((speaker, index) => {
    const y = index * LANE_HEIGHT, height = LANE_HEIGHT - (data.errors.length ? 12 : 4);
    const labelY = y + Math.max(LANE_HEIGHT / 2 - 2, BADGE_RADIUS + 0.5);
    drawLane(surface, plot, speaker.turns, y, height, speaker.colour);
    context.strokeStyle = foreground;
    for (const [x, width] of iterateVisibleIntervals(speaker.referenceTurns, plot)) {
      context.strokeRect(x, y + height + 2.5, width, 4);
    }
    drawBadge(context, speaker, BADGE_RADIUS + 1, labelY, BADGE_RADIUS);
    drawText(context, speaker.name, NAME_LEFT, labelY, { ...NAME_STYLE, colour: foreground, maxWidth: plot.left - NAME_LEFT - 3 });
  });
  thinLanes.forEach(([label, intervals, colourName], index) => {
    const y = speakers.length * LANE_HEIGHT + index * THIN_LANE_HEIGHT;
    drawLane(surface, plot, intervals, y + 2, THIN_LANE_HEIGHT - 5, surface[colourName]);
    drawText(context, label, plot.left - 6, y + 7, { colour: muted, align: "right", size: 11 });
  });
}

function drawEvidence({ context, foreground }, plot) {
  const firstColumn = getColumn(view.start), count = getColumn(view.start + view.span) + 1 - firstColumn;
  const width = Math.min(count, Math.ceil(view.plotWidth)), rowCount = data.directionCount;
  // One more row repeats the first, because 180 degrees is -180.
  const bitmap = new OffscreenCanvas(width, rowCount + 1), bitmapContext = bitmap.getContext("2d");
  bitmapContext.fillStyle = foreground;
  bitmapContext.fillRect(0, 0, width, rowCount + 1);
  const image = bitmapContext.getImageData(0, 0, width, rowCount + 1);
  for (let row = 0; row <= rowCount; row++) {
    const offset = (row % rowCount) * data.columnCount + firstColumn;
    for (let x = 0; x < width; x++) {
      const start = Math.floor(x * count / width), end = Math.floor((x + 1) * count / width);
      let power = 0;
      for (let column = start; column < end; column++) power += evidence[offset + column] ** 2;
      image.data[4 * ((rowCount - row) * width + x) + 3] = 210 * Math.sqrt(power / (end - start)) / data.evidenceLevels;
    }
  }
  bitmapContext.putImageData(image, 0, 0);
  const top = plot.azimuthToY(180 + 180 / rowCount), bottom = plot.azimuthToY(-180 - 180 / rowCount);
  context.drawImage(bitmap, timeToX(firstColumn * data.stepS), top, count * data.stepS * plot.scale, bottom - top);
}

// Draws at most two columns to a pixel, only where `mask` is set if given, and breaks at ±180.
function drawTrack(context, plot, track, colour, lineWidth, mask) {
  const stride = Math.max(Math.floor(0.5 / (data.stepS * plot.scale)), 1);
  const lastColumn = Math.min(getColumn(view.start + view.span) + stride, data.columnCount - 1);
  let previous = NaN;
  context.beginPath();
  for (let column = Math.floor(getColumn(view.start) / stride) * stride; column <= lastColumn; column += stride) {
    const value = !mask || mask[column] ? track[column] : NaN;
    const x = timeToX(column * data.stepS), y = plot.azimuthToY(value);
    if (!(Math.abs(value - previous) < 90)) context.moveTo(x - 0.5, y);
    context.lineTo(x, y);
    previous = value;
  }
  context.strokeStyle = colour;
  context.lineWidth = lineWidth;
  context.stroke();
}

function drawAxes({ context, muted, border }, plot) {
  const step = maxAzimuth - minAzimuth > 240 ? 60 : 30, style = { colour: muted, size: 11 };
  for (let azimuth = step * Math.ceil(minAzimuth / step); azimuth <= maxAzimuth; azimuth += step) {
    const y = plot.azimuthToY(azimuth);
    drawPolyline(context, border, [plot.left, y], [plot.right, y]);
    drawText(context, `${azimuth}°`, plot.left - 6, y, { ...style, align: "right" });
  }
  context.save();
  context.translate(plot.left - 52, (plot.top + plot.bottom) / 2);
  context.rotate(-Math.PI / 2);
  drawText(context, "← right    Room azimuth    left →", 0, 0, style);
  context.restore();
  const tickS = TICKS_S.find((seconds) => seconds * plot.scale >= 64) ?? TICKS_S.at(-1);
  for (let time = tickS * Math.ceil(view.start / tickS); timeToX(time) < plot.right - 22; time += tickS) {
    drawPolyline(context, muted, [timeToX(time), plot.bottom], [timeToX(time), plot.bottom + 4]);
    drawText(context, formatTime(time, tickS < 1 ? 1 : 0), timeToX(time), plot.bottom + 14, style);
  }
}

// Labels the tracks at the right edge. A badge that would overlap others moves left along its track.
function drawTrackBadges({ context }, plot) {
  const centres = [], spacing = 2 * BADGE_RADIUS + 2;
  for (const speaker of speakers) {
    for (let x = plot.right - BADGE_RADIUS - 1; x > plot.left + BADGE_RADIUS; x -= spacing) {
      const azimuth = speaker.azimuth[getColumn(view.start + (x - plot.left) / plot.scale)];
      const y = clamp(plot.azimuthToY(azimuth), plot.top + BADGE_RADIUS, plot.bottom - BADGE_RADIUS);
      if (Number.isNaN(y) || centres.some((centre) => Math.hypot(x - centre.x, y - centre.y) < spacing - 1)) continue;
      centres.push({ x, y });
      drawBadge(context, speaker, x, y, BADGE_RADIUS);
      break;
    }
  }
}

function drawAzimuthPlot(surface, plot) {
  const { context, foreground, muted, card } = surface;
  context.beginPath();
  context.rect(plot.left, plot.top, view.plotWidth, plot.bottom - plot.top);
  context.clip();
  context.lineJoin = "round";
  if (data.directionCount) drawEvidence(surface, plot);
  // Over many minutes the head's track fills the plot, so it fades to keep the speakers visible.
  context.globalAlpha = clamp(plot.scale / 3, 0.1, 0.85);
  context.setLineDash([5, 4]);
  drawTrack(context, plot, headYaw, foreground, 1.2);
  context.setLineDash([]);
  Object.assign(context, { globalAlpha: 1, lineWidth: 1.5, strokeStyle: card, fillStyle: muted });
  for (const [x, width, sound] of iterateVisibleIntervals(data.sounds, plot)) {
    context.strokeRect(x, plot.azimuthToY(sound[2]) - 3.5, width, 7);
    context.fillRect(x, plot.azimuthToY(sound[2]) - 3.5, width, 7);
  }
  for (const { azimuth, colour } of speakers) drawTrack(context, plot, azimuth, colour, 1);
  for (const { azimuth, colour, speakingMask } of speakers) {
    drawTrack(context, plot, azimuth, card, 6, speakingMask);
    drawTrack(context, plot, azimuth, colour, 4, speakingMask);
  }
  context.lineWidth = 1;
  for (let x = plot.left + 24; x < plot.right - 24; x += 64) {
    const column = getColumn(view.start + (x - plot.left) / plot.scale);
    for (const track of trueAzimuths) drawDiamond(context, muted, x, plot.azimuthToY(track[column]), 3);
  }
  drawTrackBadges(surface, plot);
}

function drawTimeline() {
  const canvas = getElement("timeline");
  const top = speakers.length * LANE_HEIGHT + thinLanes.length * THIN_LANE_HEIGHT + 12;
  const bottom = top + (canvas.clientWidth < 520 ? 200 : 250);
  canvas.style.height = `${bottom + AXIS_HEIGHT}px`;
  const surface = createSurface(canvas), { context, width } = surface;
  const nameWidths = speakers.map(({ name }) => NAME_LEFT + fitText(context, name, NAME_STYLE)[1] + 6);
  view.plotLeft = Math.ceil(Math.max(Math.min(Math.max(...nameWidths), MAX_LABEL_FRACTION * width, 180), MIN_LABEL_WIDTH));
  view.plotWidth = Math.max(width - view.plotLeft, 1);
  const plot = {
    left: view.plotLeft, right: view.plotLeft + view.plotWidth, top, bottom, scale: view.plotWidth / view.span,
    azimuthToY: (azimuth) => top + (maxAzimuth - azimuth) / (maxAzimuth - minAzimuth) * (bottom - top),
  };
  drawLanes(surface, plot);
  drawAxes(surface, plot);
  drawAzimuthPlot(surface, plot);
  canvas.dataset.plotLeft = view.plotLeft;
  canvas.dataset.view = `${view.start.toFixed(2)} ${view.span.toFixed(2)}`;
}

function drawOverview() {
  const { context, width, height, foreground, muted, inset, card } = createSurface(getElement("overview"));
  const left = view.plotLeft, scale = view.plotWidth / data.duration, rowHeight = (height - 6) / speakers.length;
  drawText(context, "Whole", left - 6, height / 2, { colour: muted, align: "right", size: 11 });
  context.fillStyle = inset;
  context.fillRect(left, 0, width, height);
  speakers.forEach(({ turns, colour }, index) => {
    context.fillStyle = colour;
    for (const [start, end] of turns) {
      context.fillRect(left + start * scale, 3 + index * rowHeight, Math.max((end - start) * scale, 1), rowHeight);
    }
  });
  const viewX = left + view.start * scale, viewWidth = Math.max(view.span * scale, 4);
  context.fillStyle = card;
  context.globalAlpha = 0.35;
  context.fillRect(left, 0, viewX - left, height);
  context.fillRect(viewX + viewWidth, 0, width, height);
  context.globalAlpha = 1;
  context.strokeStyle = view.span < data.duration ? foreground : muted;
  context.strokeRect(viewX + 0.5, 0.5, viewWidth - 1, height - 1);
}
