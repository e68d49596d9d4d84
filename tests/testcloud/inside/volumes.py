"""Volumes as sparse files, and the loop devices that show them to guests."""

import os
from pathlib import Path

from commands import run

VOLUMES = Path("/srv/state/volumes")


def folder(volume_id):
    return VOLUMES / volume_id


def data_file(volume_id):
    return folder(volume_id) / "data"


def root_disk(volume_id):
    """What a guest that boots from the volume has changed in its image."""
    return folder(volume_id) / "root"


class Loop:
    """A loop device that the kernel frees when its last user is gone, however the cloud ends."""

    def __init__(self, volume_id):
        # A guest may still have the volume mounted, and two devices on one file would corrupt it.
        self._path = run(f"losetup --find --show --nooverlap {data_file(volume_id)}")
        self._handle = os.open(self._path, os.O_RDONLY)
        self.number = os.fstat(self._handle).st_rdev
        run(f"losetup --detach {self._path}")

    def grow(self):
        run(f"losetup --set-capacity {self._path}")

    def close(self):
        os.close(self._handle)
