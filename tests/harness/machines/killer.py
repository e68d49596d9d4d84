"""Kills control's agent in the middle of its work."""

import threading


class Killer:
    """A stand-in's `intercept`, which kills the agent once at each point that it reaches. systemd starts it again.

    A point is before or after a write. With `reads`, it is also before a read, for each write that this can follow.
    """

    def __init__(self, cluster, reads):
        self._cluster, self._reads = cluster, reads
        self._lock = threading.Lock()
        self._last_write = None
        self.points = []

    def __call__(self, moment, what):
        with self._lock:
            point = (moment, what) if what.is_write else (moment, what, self._last_write)
            if what.is_write and moment == "after":
                self._last_write = what
            is_wanted = what.is_write or (self._reads and moment == "before")
            if is_wanted and point not in self.points and self._kill():
                self.points.append(point)
                if moment == "before":
                    raise ConnectionAbortedError("the request never arrived")

    def _kill(self):
        """It fails for a request of an agent that is dead already."""
        kill = "sudo systemctl kill --kill-whom=main --signal=KILL muster-agent"
        return self._cluster.ssh("control-0", kill).returncode == 0

    def writes(self):
        """Those that it killed the agent both before and after."""
        return {what for moment, what, *_ in self.points if moment == "after" and ("before", what) in self.points}
