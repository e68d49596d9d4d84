"""Written by Muster. Starts a job's desktop on a display that no other job of this node has.

vncserver looks for a free display in /tmp, of which each job has its own. But X's programs connect to an abstract
socket, and all jobs share those.
"""

from __future__ import annotations

import os
import signal
import socket
import subprocess
import sys

VNCSERVER = "/usr/bin/vncserver"
# Above those that sshd gives out for X11 forwarding.
DISPLAYS = range(1100, 2100)


def reserve_display() -> int:
    """The reservation is a socket that vncserver inherits, so two that start at once cannot choose the same."""
    for display in DISPLAYS:
        with socket.socket(socket.AF_UNIX) as reservation, socket.socket(socket.AF_UNIX) as probe:
            try:
                reservation.bind(f"\0muster-display-{display}")
                probe.bind(f"\0/tmp/.X11-unix/X{display}")
            except OSError:
                continue
            os.set_inheritable(reservation.detach(), True)
            return display
    sys.exit("This node has no free X display.")


def run_desktop(arguments: list[str]) -> int:
    """The session ends with its desktop, if that is what it was started for."""
    settings = {
        "XDG_CONFIG_DIRS": f"{sys.prefix}/etc/xdg:{os.environ.get('XDG_CONFIG_DIRS', '/etc/xdg')}",
        "XDG_DATA_DIRS": f"{sys.prefix}/share/muster:{os.environ.get('XDG_DATA_DIRS', '/usr/local/share:/usr/share')}",
    }
    command = [VNCSERVER, f":{reserve_display()}", *arguments]
    status = subprocess.run(command, env=os.environ | settings, close_fds=False, check=False).returncode
    if os.environ.get("MUSTER_SESSION") == "desktop":
        if status:
            job = f"JobId={os.environ['SLURM_JOB_ID']}"
            subprocess.run(["scontrol", "update", job, "Comment=desktop-failed"], check=False)
        os.kill(int(os.environ["MUSTER_SERVER"]), signal.SIGUSR2)
    return status


if __name__ == "__main__":
    # Jupyter starts a desktop with this option first. A user's own call, such as `vncserver -list`, is passed on.
    if sys.argv[1:2] == ["-rfbunixpath"]:
        sys.exit(run_desktop(sys.argv[1:]))
    os.execv(VNCSERVER, [VNCSERVER, *sys.argv[1:]])
