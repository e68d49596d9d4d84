"""Written by Muster. Starts a job's desktop on a display that no other job of this node has.

vncserver looks for a free display in /tmp, of which each job has its own. But X's programs connect to an abstract
socket, and all jobs share those.
"""

from __future__ import annotations

import os
import socket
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


if __name__ == "__main__":
    # Jupyter starts a desktop with this option first. A user's own call, such as `vncserver -list`, is passed on.
    chosen = [f":{reserve_display()}"] if sys.argv[1:2] == ["-rfbunixpath"] else []
    os.execv(VNCSERVER, [VNCSERVER, *chosen, *sys.argv[1:]])
