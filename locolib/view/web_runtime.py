"""Where set-up keeps onnxruntime-web, which the playground carries into its page."""

import sys
from pathlib import Path

PACKAGE = "onnxruntime-web@1.31.1"
_FOLDER = Path(sys.prefix, "share", "locolib", PACKAGE)
FILES = {"script": _FOLDER / "ort.wasm.bundle.min.mjs", "engine": _FOLDER / "ort-wasm-simd-threaded.wasm"}
