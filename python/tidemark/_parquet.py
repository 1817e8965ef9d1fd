"""Chooses the libraries of Apache Arrow that read and write Parquet, so that a process never has two."""

import ctypes
import importlib.util
from pathlib import Path

from ._errors import Error

PACKAGE = Path(__file__).parent


def prepare() -> str:
    """Returns the folder that has lib/tidemark. The engine calls this just before it loads its module there.

    The module asks for libraries by name, and takes those that are loaded. So if pyarrow is installed, its
    own are loaded first, whether or not it has been imported yet.
    """
    bundled = sorted(path.name for path in PACKAGE.glob("lib/tidemark/lib*.so.*"))
    pyarrow = importlib.util.find_spec("pyarrow")
    if bundled and pyarrow and pyarrow.origin:
        own = [Path(pyarrow.origin).with_name(name) for name in bundled]
        if not all(path.exists() for path in own):
            release = bundled[0].rpartition(".")[2][:-2]
            raise Error(
                f"Parquet needs Apache Arrow {release}, and pyarrow here has another, which cannot share a "
                f"process with it; run pip install 'pyarrow=={release}.*', or read and write the file with "
                "pyarrow and pass Tidemark the frame"
            )
        for path in own:
            ctypes.CDLL(str(path))
    return str(PACKAGE)
