// Each result is also sent to the document, as the detail of a "faces" event.
import * as ort from "./ort.wasm.min.mjs";

const SEARCH_EVERY = 10; // Frames. In between, the last frame's faces are followed.
const NOBODY = new ort.Tensor("float32", [], [0, 4]);

const element = (id) => document.getElementById(id);
const say = (text) => (element("status").textContent = text);
const picture = new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true });
const overlay = element("canvas").getContext("2d");
let session, markup, shapeNames, stream, shown;
let queue = Promise.resolve();

/** Find the faces of a photo or a frame, and show them. Runs take turns, as the session needs. */
function show(source, width, height, previous = NOBODY) {
  const run = async () => {
    Object.assign(picture.canvas, { width, height });
    picture.fillStyle = "white";
    picture.fillRect(0, 0, width, height);
    picture.drawImage(source, 0, 0);
    const rgba = picture.getImageData(0, 0, width, height).data;
    const rgb = new Uint8Array(3 * width * height);
    for (let from = 0, to = 0; to < rgb.length; from += 4, to += 3) {
      rgb[to] = rgba[from];
      rgb[to + 1] = rgba[from + 1];
      rgb[to + 2] = rgba[from + 2];
    }
    shown = await session.run({ image: new ort.Tensor(rgb, [height, width, 3]), previous });
    draw();
    element("measures").textContent = measures(shown);
    document.dispatchEvent(new CustomEvent("faces", { detail: shown }));
    return shown;
  };
  return (queue = queue.then(run, run));
}

function draw() {
  Object.assign(overlay.canvas, { width: picture.canvas.width, height: picture.canvas.height });
  overlay.drawImage(picture.canvas, 0, 0);
  overlay.translate(0.5, 0.5); // A pixel's centre is at the integer.
  const [faces, count] = shown.points.dims;
  const triangles = (markup.triangles ?? []).map((corners) => [...corners, corners[0]]);
  for (let face = 0; face < faces; face++) {
    const at = (point) => shown.points.data.subarray(2 * (face * count + point)).slice(0, 2);
    const unit = shown.placements.data[4 * face + 2] / 200;
    const stroke = (lines, colour, width) => {
      overlay.beginPath();
      for (const line of lines) {
        line.forEach((point, index) => overlay[index ? "lineTo" : "moveTo"](...at(point)));
      }
      Object.assign(overlay, { strokeStyle: colour, lineWidth: width * unit, lineCap: "round" });
      overlay.stroke();
    };
    if (element("mesh").checked) stroke(triangles, "#ffffff70", 0.5);
    stroke(markup.lines, "#00e0ff", 1);
    stroke(Array.from({ length: count }, (_, point) => [point, point]), "#ffe000", 2);
  }
}

/** The largest face's distance, gaze and strongest expressions, if the model has the mesh. */
function measures({ points, transform, gaze, blendshapes }) {
  if (!points.dims[0] || !transform) return "";
  const distance = Math.hypot(...[3, 7, 11].map((entry) => transform.data[entry]));
  const [yaw, pitch] = Array.from(gaze.data.slice(0, 2), Math.round);
  const strongest = shapeNames
    .map((name, index) => [blendshapes.data[index], name])
    .sort(([first], [second]) => second - first)
    .slice(0, 4)
    .map(([weight, name]) => `${name} ${weight.toFixed(2)}`);
  return [
    `Distance: about ${Math.round(distance)} cm`,
    Number.isNaN(yaw) ? "Gaze: the eyes are closed or covered" : `Gaze: yaw ${yaw}°, pitch ${pitch}°`,
    `Expression: ${strongest.join(", ")}`,
  ].join("\n");
}

const counted = ({ points }) => `${points.dims[0]} face${points.dims[0] === 1 ? "" : "s"}`;

async function showPhoto(file) {
  if (!file || !session) return;
  stopCamera();
  try {
    const image = await createImageBitmap(file);
    const began = performance.now();
    const found = await show(image, image.width, image.height);
    say(`${file.name}: ${counted(found)} in ${Math.round(performance.now() - began)} ms`);
  } catch (error) {
    say(`${file.name} could not be read: ${error.message}`);
  }
}

async function runCamera() {
  element("camera").disabled = true;
  try {
    const own = (stream = await navigator.mediaDevices.getUserMedia({ video: true }));
    const video = Object.assign(document.createElement("video"), { srcObject: own, muted: true });
    Object.assign(element("camera"), { textContent: "Turn off the camera", disabled: false });
    await video.play();
    const times = [];
    for (let frame = 0, found; ; frame++) {
      times.push(await new Promise((resolve) => video.requestVideoFrameCallback(resolve)));
      if (stream !== own) return;
      const previous = frame % SEARCH_EVERY ? found.placements : NOBODY;
      found = await show(video, video.videoWidth, video.videoHeight, previous);
      if (times.length > 30) times.shift();
      const rate = (1000 * (times.length - 1)) / (times.at(-1) - times[0]);
      if (frame) say(`${counted(found)}, ${Math.round(rate)} frames a second`);
    }
  } catch (error) {
    stopCamera();
    say(`The camera could not be used: ${error.message}`);
  }
}

function stopCamera() {
  stream?.getTracks().forEach((track) => track.stop());
  stream = undefined;
  Object.assign(element("camera"), { textContent: "Turn on the camera", disabled: false });
}

element("photo").onchange = (event) => showPhoto(event.target.files[0]);
element("camera").onclick = () => (stream ? (stopCamera(), say("The camera is off.")) : runCamera());
element("mesh").onchange = () => shown && draw();
document.ondragover = (event) => event.preventDefault();
document.ondrop = (event) => {
  event.preventDefault();
  showPhoto(event.dataTransfer.files[0]);
};

try {
  const about = await (await fetch("faces.json")).json();
  ({ markup, blendshapes: shapeNames } = about);
  element("terms").textContent = `${about.name}, ${markup.name}. Terms: ${about.licence}`;
  session = await ort.InferenceSession.create("faces.onnx");
  element("controls").disabled = false;
  say("Ready.");
} catch (error) {
  say(`The model could not be loaded: ${error.message}`);
}
