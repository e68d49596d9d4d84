"""Written by Muster. Starts a notebook's kernel, which says so when its job has run out of memory.

Linux then ends the largest process, which is usually the kernel, and Jupyter only says that it "appears to have died".
"""

from __future__ import annotations

import sys
from pathlib import Path

from ipykernel.kernelapp import IPKernelApp

CGROUPS = Path("/sys/fs/cgroup")


def limiting_cgroup() -> Path | None:
    """The nearest one that has a memory limit."""
    unified = [line[4:] for line in Path("/proc/self/cgroup").read_text().splitlines() if line.startswith("0::/")]
    limits = [CGROUPS / above / "memory.max" for own in unified for above in [Path(own), *Path(own).parents]]
    return next((limit.parent for limit in limits if limit.exists() and limit.read_text().strip() != "max"), None)


def report_kills(cgroup: Path, reported: Path) -> None:
    """`reported` holds the count that this notebook knows of, and outlasts its kernel."""
    kills = dict(line.split() for line in (cgroup / "memory.events").read_text().splitlines())["oom_kill"]
    known = reported.read_text() if reported.exists() else None
    if known == kills:
        return
    if known is not None:
        limit = int((cgroup / "memory.max").read_text()) / 2**30
        print(
            f"This session used all of its {limit:.3g} GB of memory, so one of its programs was ended. "
            "Use less, or stop the session and start one with more memory.",
            file=sys.stderr,
        )
    reported.write_text(kills)


if __name__ == "__main__":
    # Python has put this file's folder there. The kernel adds the notebook's, after Python's own.
    del sys.path[0]
    app = IPKernelApp.instance()
    app.initialize()
    if cgroup := limiting_cgroup():
        reported = Path(app.abs_connection_file).with_suffix(".oom")
        for event in ("pre_run_cell", "post_run_cell"):
            app.shell.events.register(event, lambda _: report_kills(cgroup, reported))
    app.start()
