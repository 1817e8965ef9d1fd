"""The command `tidemark`, which is the program that comes with the package."""

import os
import sys

from ._reports import PROGRAM


def main() -> None:
    os.execv(PROGRAM, ["tidemark", *sys.argv[1:]])


if __name__ == "__main__":
    main()
