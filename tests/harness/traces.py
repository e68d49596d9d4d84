"""What the local provider's resources look like from the machine that they run on."""

import contextlib
from pathlib import Path

from harness.cluster import STORE, as_root


def ids_of(cluster):
    return [record["id"] for kind in ("servers", "volumes", "networks") for record in cluster.records(kind)]


def traces_of(ids):
    """By kind, every trace that names one of these resources."""
    everything = {
        "links": [link.name for link in Path("/sys/class/net").iterdir()],
        "loop devices": _texts("/sys/block", "loop*/loop/backing_file"),
        "cgroups": as_root("sh", "-c", "find /sys/fs/cgroup -maxdepth 3 -type d -name 'muster-*' || true").split(),
        "processes": _texts("/proc", "[0-9]*/cmdline") + _living(_texts("/proc", "[0-9]*/cgroup")),
        "mounts": _texts("/proc", "[0-9]*/mountinfo"),
        "files": [str(path) for path in STORE.glob("*/*")],
    }
    found = {kind: [text for text in texts if any(id in text for id in ids)] for kind, texts in everything.items()}
    return {kind: texts for kind, texts in found.items() if texts}


def loop_of(volume):
    return as_root("losetup", "--noheadings", "--output=NAME", "--associated", data_file(volume)).strip()


def data_file(volume):
    return STORE / "volumes" / volume["id"] / "data.img"


def _living(cgroups):
    """Only a zombie, which is the machine's to reap, can be in a cgroup that is gone."""
    return [text for text in cgroups if "(deleted)" not in text]


def _texts(folder, pattern):
    texts = []
    for path in Path(folder).glob(pattern):
        # A process may end meanwhile.
        with contextlib.suppress(OSError):
            texts.append(path.read_text(errors="replace"))
    return texts
