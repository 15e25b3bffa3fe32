"""Serve a page that finds face landmarks in the browser, to this machine alone."""

from __future__ import annotations

import argparse
import json
import shutil
import subprocess
from contextlib import suppress
from functools import partial
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

from mmdvln import Landmarker
from mmdvln.extras import require
from mmdvln.labels.face import FROM_MESH
from mmdvln.markups.canonical import BLENDSHAPES

HERE = Path(__file__).parent
RUNTIME = HERE / "node_modules" / "onnxruntime-web" / "dist"
RUNTIME_FILES = ("ort.wasm.min.mjs", "ort-wasm-simd-threaded.mjs", "ort-wasm-simd-threaded.wasm")
TYPES = {
    ".html": "text/html",
    ".js": "text/javascript",
    ".mjs": "text/javascript",
    ".wasm": "application/wasm",
}
# The browser then lets the page talk to no other address.
POLICY = "default-src 'self' 'wasm-unsafe-eval'; style-src 'unsafe-inline'; img-src data:"


def site(model: str, markup: str | None) -> dict[str, bytes]:
    """The page's files, by name. Any static host can serve them."""
    require("data", "Bundling the model", "onnx")
    from mmdvln.workflows.bundle.bundling import bundle

    find = Landmarker(model, channels="rgb")
    markup = markup or ("mesh478" if "mesh478" in find.markups else None)
    also = FROM_MESH if find.locator(markup).mesh_rows is not None else ()
    about = {"name": find.info.name, "licence": find.info.licence, "blendshapes": BLENDSHAPES}
    about_json = json.dumps({**about, "markup": find.info.markup(markup).to_dict()})
    if not all((RUNTIME / name).is_file() for name in RUNTIME_FILES):
        if not (npm := shutil.which("npm")):
            raise OSError("npm is needed once, to download onnxruntime-web; install Node.js")
        subprocess.run(
            [npm, "install", "--no-package-lock", "--ignore-scripts"], cwd=HERE, check=True
        )
    paths = [HERE / "index.html", HERE / "page.js", *(RUNTIME / name for name in RUNTIME_FILES)]
    files = {path.name: path.read_bytes() for path in paths}
    return files | {
        "faces.json": about_json.encode(),
        "faces.onnx": bundle(find, markup, video=True, also=also),
    }


class Handler(BaseHTTPRequestHandler):
    """Answers with some files, and only under this machine's own names."""

    def __init__(self, files: dict[str, bytes], *arguments: Any) -> None:
        self.files = files
        super().__init__(*arguments)

    def log_message(self, *_: Any) -> None:
        """Requests are not worth showing."""

    def do_GET(self) -> None:
        name = self.path.partition("?")[0].lstrip("/") or "index.html"
        host = self.headers.get("Host", "").partition(":")[0]
        if name not in self.files or host not in ("localhost", "127.0.0.1"):
            self.send_error(HTTPStatus.NOT_FOUND)
            return
        self.send_response(HTTPStatus.OK)
        self.send_header("Content-Type", TYPES.get(Path(name).suffix, "application/octet-stream"))
        self.send_header("Content-Security-Policy", POLICY)
        self.end_headers()
        self.wfile.write(self.files[name])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="open", help="default: open; or an exported .onnx file")
    parser.add_argument("--markup", help="default: mesh478, or else the model's own")
    parser.add_argument("--port", type=int, default=8000, help="default: 8000; 0 for any free one")
    args = parser.parse_args()
    try:
        handler = partial(Handler, site(args.model, args.markup))
        server = ThreadingHTTPServer(("127.0.0.1", args.port), handler)
    except (OSError, ValueError, OverflowError, subprocess.CalledProcessError) as error:
        parser.exit(2, f"{parser.prog}: {error}\n")
    print(f"Open http://127.0.0.1:{server.server_port}/ and press Ctrl-C here to stop.", flush=True)
    with server, suppress(KeyboardInterrupt):
        server.serve_forever()


if __name__ == "__main__":
    main()
