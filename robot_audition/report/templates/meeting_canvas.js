// Drawing primitives. A "surface" is a canvas context with its size and the theme's colours.
const graphemeSegmenter = new Intl.Segmenter();

// Clears `canvas` and matches its resolution to the screen.
function createSurface(canvas) {
  const width = canvas.clientWidth, height = canvas.clientHeight, context = canvas.getContext("2d");
  canvas.width = Math.round(width * devicePixelRatio);
  canvas.height = Math.round(height * devicePixelRatio);
  context.scale(devicePixelRatio, devicePixelRatio);
  context.textBaseline = "middle";
  const style = getComputedStyle(canvas);
  const colours = ["foreground", "muted", "border", "inset", "card"].map((name) =>
    [name, style.getPropertyValue(`--${name}`).trim()]);
  return { context, width, height, ...Object.fromEntries(colours) };
}

// Sets the font, and returns `text` and its width. Text over `maxWidth` loses its middle, since
// names often differ only at the end.
function fitText(context, text, { weight = 400, size = 12, maxWidth = Infinity }) {
  context.font = `${weight} ${size}px system-ui, sans-serif`;
  let fitted = text;
  if (context.measureText(text).width > maxWidth) {
    const graphemes = Array.from(graphemeSegmenter.segment(text), ({ segment }) => segment);
    for (let count = Math.min(graphemes.length - 1, 40); count > 0; count--) {
      const tailCount = Math.floor(count / 2);
      const tail = graphemes.slice(graphemes.length - tailCount);
      fitted = [...graphemes.slice(0, count - tailCount), "…", ...tail].join("");
      if (context.measureText(fitted).width <= maxWidth) break;
    }
  }
  return [fitted, context.measureText(fitted).width];
}

function drawText(context, text, x, y, style) {
  context.fillStyle = style.colour;
  context.textAlign = style.align ?? "center";
  context.fillText(fitText(context, text, style)[0], x, y);
}

function drawDisc(context, x, y, radius, fill, stroke = fill) {
  context.beginPath();
  context.arc(x, y, radius, 0, 2 * Math.PI);
  context.fillStyle = fill;
  context.fill();
  context.strokeStyle = stroke;
  context.stroke();
}

function drawBadge(context, speaker, x, y, radius) {
  context.lineWidth = 1;
  drawDisc(context, x, y, radius, speaker.colour);
  drawText(context, `${speaker.number}`, x, y + 0.5, { colour: "#fff", weight: 700, size: 1.2 * radius });
}

function drawPolyline(context, colour, ...points) {
  context.beginPath();
  for (const [x, y] of points) context.lineTo(x, y);
  context.strokeStyle = colour;
  context.stroke();
}

function drawDiamond(context, colour, x, y, radius) {
  drawPolyline(context, colour, [x - radius, y], [x, y - radius], [x + radius, y], [x, y + radius], [x - radius, y]);
}

// Azimuth 0 points up the screen, and positive azimuths to the left.
const toCanvasAngle = (azimuth) => toRadians(-azimuth - 90);
const toCanvasPoint = (azimuth, radius, [x, y] = [0, 0]) =>
  [x + radius * Math.cos(toCanvasAngle(azimuth)), y + radius * Math.sin(toCanvasAngle(azimuth))];

// Fills the annular sector within `halfWidth` degrees of `azimuth`, between `radii`.
function drawSector(context, centre, azimuth, halfWidth, radii, colour, alpha) {
  const start = toCanvasAngle(azimuth + halfWidth), end = toCanvasAngle(azimuth - halfWidth);
  context.beginPath();
  context.arc(...centre, radii[1], start, end);
  context.arc(...centre, radii[0], end, start, true);
  context.fillStyle = colour;
  context.globalAlpha = alpha;
  context.fill();
  context.globalAlpha = 1;
}

function drawHead({ context, foreground, card }, centre, yaw, radius) {
  context.save();
  context.translate(...centre);
  context.rotate(-toRadians(yaw));
  context.scale(radius / 22, radius / 22);
  context.lineWidth = 44 / radius;
  context.lineJoin = "round";
  for (const side of [-1, 1]) drawDisc(context, side * 22, 0, 5, foreground);
  drawPolyline(context, foreground, [-7, -19], [0, -31], [7, -19]);
  context.fill();
  drawDisc(context, 0, 0, 22, card, foreground);
  for (const side of [-1, 1]) drawDisc(context, side * 8, -10, 1.5, foreground);
  context.restore();
}
