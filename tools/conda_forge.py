"""Installs packages of conda-forge into a folder, for what Debian lacks."""

from __future__ import annotations

import argparse
import asyncio
import os
from pathlib import Path

import rattler


async def install(folder: Path, packages: list[str], final_folder: Path | None) -> None:
    records = await rattler.solve(["conda-forge"], packages, virtual_packages=rattler.VirtualPackage.detect())
    await rattler.install(records, folder, show_progress=False, alternative_target_prefix=final_folder)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("packages", nargs="+", help="such as python=3.9")
    parser.add_argument("--final-folder", type=Path, help="where the folder will be when its programs run")
    options = parser.parse_args()
    asyncio.run(install(options.folder.absolute(), options.packages, options.final_folder))
    # A thread of rattler may still be handing over its result, and aborts the process if Python shuts down meanwhile.
    os._exit(0)


if __name__ == "__main__":
    main()
