// The part of benchmarks/browser.py that runs in the page.
import * as ort from "./ort.wasm.min.mjs";
import { FaceLandmarker, FilesetResolver } from "./vision_bundle.mjs";

const SEARCH_EVERY = 10; // Frames, as in examples/web.
const NOBODY = new ort.Tensor("float32", [], [0, 4]);

async function pixels(name) {
  const image = await createImageBitmap(await (await fetch(name)).blob());
  const canvas = new OffscreenCanvas(image.width, image.height).getContext("2d");
  canvas.drawImage(image, 0, 0);
  return canvas.getImageData(0, 0, image.width, image.height);
}

// Each contestant is a function from RGBA pixels to the number of faces.
async function ours(file, video) {
  const session = await ort.InferenceSession.create(file);
  let frame = 0, found;
  return async ({ data, width, height }) => {
    const rgb = new Uint8Array(3 * width * height);
    for (let from = 0, to = 0; to < rgb.length; from += 4, to += 3) {
      rgb[to] = data[from];
      rgb[to + 1] = data[from + 1];
      rgb[to + 2] = data[from + 2];
    }
    const previous = video && frame++ % SEARCH_EVERY ? found.placements : NOBODY;
    found = await session.run({ image: new ort.Tensor(rgb, [height, width, 3]), previous });
    return found.points.dims[0];
  };
}

async function theirs(video) {
  const task = await FaceLandmarker.createFromOptions(await FilesetResolver.forVisionTasks("."), {
    baseOptions: { modelAssetPath: "face_landmarker.task", delegate: "CPU" },
    runningMode: video ? "VIDEO" : "IMAGE",
  });
  let time = 0;
  return (image) => (video ? task.detectForVideo(image, (time += 33)) : task.detect(image)).faceLandmarks.length;
}

/** For each contestant, each round's mean time a call. They take turns, after a round to warm up. */
export async function race(kind, count, models, rounds) {
  const images = await Promise.all(Array.from({ length: count }, (_, index) => pixels(`${kind}${index}.png`)));
  const results = [], calls = [], video = kind === "frame";
  for (let index = 0; index < models; index++) calls.push(await ours(`${index}.onnx`, video));
  calls.push(await theirs(video));
  for (let round = 0; round <= rounds; round++) {
    for (const [index, call] of calls.entries()) {
      let faces = 0;
      const began = performance.now();
      for (const image of images) faces += await call(image);
      const time = (performance.now() - began) / count;
      results[index] = { times: round ? [...results[index].times, time] : [], faces: faces / count };
    }
  }
  return results;
}
