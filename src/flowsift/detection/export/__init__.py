"""A detector as a file that runs without Python: an ONNX model or a C header."""

from importlib.util import find_spec
from os import PathLike
from pathlib import Path

from flowsift.detection.detector import Detector
from flowsift.detection.export.c_header import DEFAULT_PREFIX, c_header
from flowsift.errors import InputError
from flowsift.storage import replacing

__all__ = ["DEFAULT_PREFIX", "export"]


def export(detector: Detector, path: str | PathLike[str], *, prefix: str = DEFAULT_PREFIX) -> None:
    """Write `detector`, encoder included, as the suffix of `path` says: `.onnx` or `.h`.

    Every name in a header begins with `prefix`.
    """
    path = Path(path)
    if path.suffix.lower() == ".h":
        content = c_header(detector, prefix).encode("ascii")
    elif path.suffix.lower() != ".onnx":
        raise InputError(f"{path}: end the name in .onnx for an ONNX model or .h for a C header.")
    elif find_spec("onnx"):
        from flowsift.detection.export.onnx_model import onnx_model

        content = onnx_model(detector).SerializeToString()
    else:
        raise InputError(
            "Writing ONNX needs onnx. In flowsift's checkout, run: pip install '.[export]'"
        )
    with replacing(path) as scratch:
        scratch.write_bytes(content)
