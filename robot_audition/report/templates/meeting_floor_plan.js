// The floor plan in the frame of the head's position, with x up the screen and y to the left.
const MIN_PLAN_SPAN_M = 4, PLAN_MARGIN = 36, ROBOT_RADIUS = 9, BEARING_LENGTH = 70;
const MAX_RELATIVE_DISTANCE_STD = 0.25; // less certain estimates do not enlarge the plan

function getSpeakerPosition({ azimuth, distance }, column) {
  const angle = toRadians(azimuth[column]);
  return [headX[column] + distance[column] * Math.cos(angle), headY[column] + distance[column] * Math.sin(angle)];
}

const getFinalPosition = ({ finalPosition }) => finalPosition?.map((value, axis) => value - data.floor.origin[axis]);

// The scale and the projection that fit the robot's path and the speakers.
function createFloorPlan() {
  const low = [Infinity, Infinity], high = [-Infinity, -Infinity];
  const includePoint = (point) => point?.forEach((value, axis) => {
    if (value < low[axis]) low[axis] = value;
    if (value > high[axis]) high[axis] = value;
  });
  for (let column = 0; column < data.columnCount; column++) {
    includePoint([headX[column], headY[column]]);
    for (const speaker of speakers) {
      const isAccurate = speaker.distanceStd[column] < MAX_RELATIVE_DISTANCE_STD * speaker.distance[column];
      if (isAccurate && speaker.speakingMask[column]) includePoint(getSpeakerPosition(speaker, column));
    }
  }
  for (const speaker of speakers) includePoint(getFinalPosition(speaker));
  const extentM = Math.max(high[0] - low[0], high[1] - low[1]);
  const scale = 2 * (MAP_EXTENT - PLAN_MARGIN) / Math.max(extentM, MIN_PLAN_SPAN_M);
  const centre = low.map((value, axis) => (value + high[axis]) / 2);
  const projectPoint = ([x, y]) => [(centre[1] - y) * scale, (centre[0] - x) * scale];
  const path = []; // a vertex wherever the robot has moved by a unit of the map
  for (let column = 0; column < data.columnCount; column++) {
    const [x, y] = projectPoint([headX[column], headY[column]]), last = path.at(-1);
    if (Number.isFinite(x) && (!last || Math.hypot(x - last.x, y - last.y) >= 1)) path.push({ x, y, column });
  }
  return { scale, centre, projectPoint, path };
}

const floorPlan = data.floor && createFloorPlan();

// Draws the grid lines, and returns their labels.
function drawGrid({ context, border, inset }) {
  const { scale, centre } = floorPlan, decade = 10 ** Math.floor(Math.log10(40 / scale));
  const stepM = decade * [1, 2, 5, 10].find((factor) => factor * decade * scale >= 40), labels = [];
  context.fillStyle = inset;
  context.fillRect(-MAP_EXTENT, -MAP_EXTENT, 2 * MAP_EXTENT, 2 * MAP_EXTENT);
  ["x", "y"].forEach((name, axis) => {
    const middleM = centre[axis] + data.floor.origin[axis], reachM = MAP_EXTENT / scale;
    for (let index = Math.ceil((middleM - reachM) / stepM); index * stepM < middleM + reachM; index++) {
      const offset = (middleM - index * stepM) * scale, text = `${name} ${index * stepM}`;
      const ends = [-MAP_EXTENT, MAP_EXTENT].map((end) => axis ? [offset, end] : [end, offset]);
      drawPolyline(context, border, ...ends);
      const getCandidates = (halfWidth) => [axis ? [offset, MAP_EXTENT - 8] : [halfWidth + 1 - MAP_EXTENT, offset]];
      labels.push({ text, getCandidates });
    }
  });
  return labels;
}

function drawRobotPath({ context, muted }, lastColumn, alpha) {
  context.beginPath();
  for (const { x, y, column } of floorPlan.path) if (column <= lastColumn) context.lineTo(x, y);
  Object.assign(context, { strokeStyle: muted, lineWidth: 2, lineJoin: "round", globalAlpha: alpha });
  context.stroke();
  context.globalAlpha = 1;
}

// Returns the markers that it drew.
function drawFloorPlan({ column, present, active, upcoming, soundAzimuths }) {
  const surface = createMapSurface(), { context, muted } = surface, { scale, projectPoint, path } = floorPlan;
  const gridLabels = drawGrid(surface), markers = [];
  const vertex = path.findLast((candidate) => candidate.column <= column) ?? path[0];
  const head = [vertex.x, vertex.y]; // the last known position, also in a gap of the odometry
  drawRobotPath(surface, Infinity, 0.25);
  drawRobotPath(surface, column, 1);
  for (const speaker of present) {
    const isActive = active.includes(speaker), azimuth = speaker.azimuth[column];
    const distance = speaker.distance[column] * scale, margin = 2 * speaker.distanceStd[column] * scale || 0;
    const hasRange = Number.isFinite(distance);
    const radii = hasRange ? [Math.max(distance - margin, 0), distance + margin] : [0, 3 * MAP_EXTENT];
    drawSector(context, head, azimuth, getSectorHalfWidth(speaker, column), radii, speaker.colour, isActive ? 0.35 : 0.12);
    const anchor = toCanvasPoint(azimuth, hasRange ? distance : BEARING_LENGTH, head);
    markers.push({ kind: isActive ? "active" : "idle", speaker, anchor, isBearingOnly: !hasRange });
    if (isActive && speaker.ambiguous[column]) {
      markers.push({ kind: "mirror", speaker, anchor: toCanvasPoint(getMirrorAzimuth(speaker, column), BEARING_LENGTH, head) });
    }
  }
  for (const speaker of upcoming.filter(getFinalPosition)) {
    markers.push({ kind: "upcoming", speaker, anchor: projectPoint(getFinalPosition(speaker)) });
  }
  for (const azimuth of soundAzimuths) {
    drawSector(context, head, azimuth, 1, [0, 3 * MAP_EXTENT], muted, 0.35);
    markers.push({ kind: "sound", anchor: toCanvasPoint(azimuth, BEARING_LENGTH, head), isBearingOnly: true });
  }
  drawHead(surface, head, headYaw[column] || 0, ROBOT_RADIUS);
  const occupied = drawMarkers(surface, markers, head, ROBOT_RADIUS + 3);
  for (const { text, getCandidates } of gridLabels) drawLabel(context, text, { colour: muted, size: 10 }, occupied, getCandidates);
  return markers;
}
