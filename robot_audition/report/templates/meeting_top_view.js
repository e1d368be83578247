// The map of azimuths around the head, with azimuth 0 at the top.
const RING_RADIUS = 112, HEAD_RADIUS = 22, MAP_CENTRE = [0, 0];

function drawEvidenceRays({ context, muted }, column) {
  const step = 360 / data.directionCount;
  for (let row = 0; row < data.directionCount; row++) {
    const level = evidence[row * data.columnCount + column] / data.evidenceLevels;
    if (level) drawSector(context, MAP_CENTRE, row * step - 180, 0.36 * step, [40, 40 + 44 * level], muted, 0.55);
  }
}

// Returns the markers that it drew.
function drawTopView({ column, present, active, upcoming, soundAzimuths }) {
  const surface = createMapSurface(), { context, foreground, muted, border, inset } = surface;
  const yaw = headYaw[column] || 0, markers = [];
  const addMarker = (kind, azimuth, speaker) =>
    markers.push({ kind, speaker, anchor: toCanvasPoint(azimuth, RING_RADIUS) });
  drawDisc(context, ...MAP_CENTRE, RING_RADIUS, inset, border);
  for (let azimuth = 0; azimuth < 360; azimuth += 30) {
    drawPolyline(context, muted, toCanvasPoint(azimuth, RING_RADIUS - 3), toCanvasPoint(azimuth, RING_RADIUS + 3));
  }
  drawEvidenceRays(surface, column);
  for (const speaker of present) {
    const isActive = active.includes(speaker), azimuth = speaker.azimuth[column];
    const radii = [HEAD_RADIUS + 14, RING_RADIUS];
    drawSector(context, MAP_CENTRE, azimuth, getSectorHalfWidth(speaker, column), radii, speaker.colour, isActive ? 0.4 : 0.1);
    addMarker(isActive ? "active" : "idle", azimuth, speaker);
    if (isActive && speaker.ambiguous[column]) addMarker("mirror", getMirrorAzimuth(speaker, column), speaker);
  }
  for (const speaker of upcoming) addMarker("upcoming", speaker.azimuth[speaker.firstColumn], speaker);
  for (const azimuth of soundAzimuths) addMarker("sound", azimuth);
  context.lineWidth = 1.3;
  const truePoints = trueAzimuths.map((track) => toCanvasPoint(track[column], RING_RADIUS - 26));
  for (const point of truePoints) drawDiamond(context, foreground, ...point, 4);
  context.lineWidth = 2;
  context.setLineDash([5, 4]);
  drawPolyline(context, foreground, toCanvasPoint(yaw, HEAD_RADIUS + 12), toCanvasPoint(yaw, RING_RADIUS - 20));
  context.setLineDash([]);
  drawHead(surface, MAP_CENTRE, yaw, HEAD_RADIUS);
  const occupied = drawMarkers(surface, markers, MAP_CENTRE, HEAD_RADIUS + 8, truePoints.filter(([x]) => Number.isFinite(x)));
  for (const azimuth of [0, 90, 180, -90]) {
    drawLabel(context, `${azimuth}°`, { colour: muted, size: 11 }, occupied, () => [toCanvasPoint(azimuth, RING_RADIUS + 21)]);
  }
  return markers;
}
