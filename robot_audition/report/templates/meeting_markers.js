// Layout and drawing of the markers in both maps, which span ±MAP_EXTENT units from their centre.
// A marker has a `kind` (active, idle, upcoming, mirror or sound), an `anchor` and maybe a `speaker`.
const MAP_EXTENT = 160, MARKER_GAP = 3, MAX_LAYOUT_ITERATIONS = 200;
const MARKER_RADII = { active: 17, idle: 11, upcoming: 11, mirror: 11, sound: 9 };

function createMapSurface() {
  const surface = createSurface(getElement("map")), scale = surface.width / (2 * MAP_EXTENT);
  surface.context.scale(scale, scale);
  surface.context.translate(MAP_EXTENT, MAP_EXTENT);
  return surface;
}

// Moves `discs` apart until none overlap. The last one, the head, stays fixed.
function separateDiscs(discs) {
  const movable = discs.slice(0, -1);
  for (let iteration = 0, hasMoved = true; hasMoved && iteration < MAX_LAYOUT_ITERATIONS; iteration++) {
    hasMoved = false;
    movable.forEach((disc, index) => {
      for (const other of discs.slice(index + 1)) {
        // The small offset gives coincident discs a direction.
        const dx = disc.x - other.x + 0.1 * Math.cos(index), dy = disc.y - other.y + 0.1 * Math.sin(index);
        const distance = Math.hypot(dx, dy), overlap = disc.radius + other.radius + MARKER_GAP - distance;
        if (overlap < 0.5) continue;
        const step = overlap / distance / 2;
        disc.x += dx * step;
        disc.y += dy * step;
        if (other !== discs.at(-1)) [other.x, other.y] = [other.x - dx * step, other.y - dy * step];
        hasMoved = true;
      }
      const limit = MAP_EXTENT - disc.radius - 1;
      [disc.x, disc.y] = [clamp(disc.x, -limit, limit), clamp(disc.y, -limit, limit)];
    });
  }
}

// Draws `text` at the first of `getCandidates(halfWidth, halfHeight)` that is clear of the boxes in
// `occupied`, and adds its box to them. Draws nothing if none is clear.
function drawLabel(context, text, style, occupied, getCandidates) {
  const halfWidth = fitText(context, text, style)[1] / 2 + 2, halfHeight = style.size / 2 + 1;
  const point = getCandidates(halfWidth, halfHeight).find(([x, y]) =>
    Math.abs(x) + halfWidth <= MAP_EXTENT && Math.abs(y) + halfHeight <= MAP_EXTENT &&
    occupied.every((box) =>
      Math.abs(x - box.x) >= halfWidth + box.halfWidth || Math.abs(y - box.y) >= halfHeight + box.halfHeight));
  if (!point) return;
  occupied.push({ x: point[0], y: point[1], halfWidth, halfHeight });
  drawText(context, text, ...point, style);
}

function drawMarker({ context, foreground, muted, card }, { kind, speaker, x, y, radius }) {
  context.lineWidth = 2;
  if (kind === "sound") {
    context.fillStyle = muted;
    context.fillRect(x - 7, y - 7, 14, 14);
    return;
  }
  context.setLineDash({ upcoming: [2, 3], mirror: [5, 3] }[kind] ?? []);
  drawDisc(context, x, y, radius, card, speaker.colour);
  context.setLineDash([]);
  if (kind === "active") drawBadge(context, speaker, x, y, radius - 4);
  else {
    const style = { colour: kind === "upcoming" ? muted : foreground, weight: 600 };
    drawText(context, kind === "mirror" ? "?" : `${speaker.number}`, x, y + 0.5, style);
  }
}

// Draws `markers` and their names without overlap, and returns the occupied boxes.
// Names also avoid the small symbols at `reservedPoints`.
function drawMarkers(surface, markers, headCentre, headRadius, reservedPoints = []) {
  const { context, foreground, muted } = surface;
  const discs = markers.map((marker) =>
    ({ ...marker, x: marker.anchor[0], y: marker.anchor[1], radius: MARKER_RADII[marker.kind] }));
  const obstacles = [...discs, { x: headCentre[0], y: headCentre[1], radius: headRadius }];
  separateDiscs(obstacles);
  context.lineWidth = 1.5;
  for (const { speaker, anchor, x, y } of discs) { // a leader line from a displaced disc to its anchor
    drawPolyline(context, speaker?.colour ?? muted, anchor, [x, y]);
    drawDisc(context, ...anchor, 1.5, speaker?.colour ?? muted);
  }
  for (const disc of discs) drawMarker(surface, disc);
  const occupied = obstacles.map(({ x, y, radius }) => ({ x, y, halfWidth: radius + 1, halfHeight: radius + 1 }));
  occupied.push(...reservedPoints.map(([x, y]) => ({ x, y, halfWidth: 4, halfHeight: 4 })));
  for (const labelledKind of ["active", "sound", "idle", "upcoming"]) {
    const isActive = labelledKind === "active";
    const style = { colour: isActive ? foreground : muted, weight: isActive ? 700 : 400, size: 13, maxWidth: 100 };
    for (const { speaker, x, y, radius } of discs.filter(({ kind }) => kind === labelledKind)) {
      drawLabel(context, speaker?.name ?? "sound", style, occupied, (halfWidth, halfHeight) => {
        const dx = Math.sign(x || 1) * (radius + halfWidth + 2), dy = Math.sign(y || -1) * (radius + halfHeight + 2);
        const alignedX = clamp(x, halfWidth - MAP_EXTENT, MAP_EXTENT - halfWidth);
        // A talker's name is bold, so it is unambiguous even beyond the neighbouring discs.
        return (isActive ? [1, 1.5, 2, 2.5, 3] : [1]).flatMap((factor) => [
          [alignedX, y + factor * dy], [x + factor * dx, y], [x + dx / 3, y + factor * dy], [x - dx / 3, y + factor * dy],
          [alignedX, y - factor * dy], [x + dx / 3, y - factor * dy], [x - factor * dx, y],
        ]);
      });
    }
  }
  return occupied;
}

// The azimuth that two microphones cannot distinguish from the speaker's.
const getMirrorAzimuth = (speaker, column) => 2 * (headYaw[column] || 0) + 180 - speaker.azimuth[column];
// Two standard deviations, limited to a visible range.
const getSectorHalfWidth = (speaker, column) => clamp(2 * speaker.azimuthStd[column] || 0, 1, 90);
