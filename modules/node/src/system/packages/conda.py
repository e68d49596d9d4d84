"""Installs packages of the channel $CHANNEL. The first argument is the folder."""

import asyncio
import os
import sys

import rattler


async def install(folder: str, *packages: str) -> None:
    machine = rattler.VirtualPackage.detect()
    records = await rattler.solve([os.environ["CHANNEL"]], packages, virtual_packages=machine)
    await rattler.install(records, folder, show_progress=False)


try:
    asyncio.run(install(*sys.argv[1:]))
except Exception as error:
    sys.exit(str(error))
# A thread of rattler may still be handing over its result, and aborts the process if Python shuts down meanwhile.
os._exit(0)
