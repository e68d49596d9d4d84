"""The action of `node_facts`: the first contact with a node, which may still be booting."""

from __future__ import annotations

import time
from typing import Any

from ansible.errors import AnsibleConnectionFailure

from ansible_collections.muster.hpc.plugins.action.node import ActionModule as NodeAction

PAUSE = 0.3
WRONG_KEY = (
    "{host}, or a host on the way to it, does not answer with its recorded ssh host key, so it was not logged in to. "
    "Check that no other machine has its address, and undo any change of /etc/ssh there through the cloud's console."
)


class ActionModule(NodeAction):
    def _deliver(self, task_vars: dict[str, Any]) -> dict[str, Any]:
        arguments = self._task.args
        if arguments.get("problem"):
            return {"failed": True, "msg": arguments["problem"]}
        deadline = time.monotonic() + float(arguments.get("wait") or 0)
        while True:
            try:
                return super()._deliver(task_vars)
            except AnsibleConnectionFailure as error:
                # Only a first boot may show another key for a moment.
                if "Host key verification failed" in str(error) and not arguments.get("first_boot"):
                    return {"failed": True, "msg": WRONG_KEY.format(host=self._task.delegate_to or "It")}
                if time.monotonic() > deadline or "too long for Unix domain socket" in str(error):
                    return {"failed": True, "msg": f"It does not answer ssh: {error}"}
            time.sleep(PAUSE)
