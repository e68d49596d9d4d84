"""The action of `node_facts`: the first contact with a node, which may still be booting."""

from __future__ import annotations

import time
from typing import Any

from ansible.errors import AnsibleConnectionFailure
from ansible.utils.display import Display

from ansible_collections.muster.hpc.plugins.action.node import ActionModule as NodeAction

PAUSE = 0.3
CLOUD_INIT_LIMIT = 900
FIRST_NEWS, LATER_NEWS = 15, 60
STILL_BOOTING = "cloud-init is still running; check node_user_data, and /var/log/cloud-init-output.log on the node"
WRONG_KEY = (
    "{host}, or a host on the way to it, does not answer with its recorded ssh host key, so it was not logged in to. "
    "Check that no other machine has its address, and undo any change of /etc/ssh there through the cloud's console."
)


class ActionModule(NodeAction):
    def _deliver(self, task_vars: dict[str, Any]) -> dict[str, Any]:
        arguments = self._task.args
        if arguments.get("problem"):
            return {"failed": True, "msg": arguments["problem"]}
        host = self._task.delegate_to or task_vars.get("inventory_hostname")
        started, next_news = time.monotonic(), FIRST_NEWS
        ssh_limit = float(arguments.get("wait") or 0)
        while True:
            try:
                result = super()._deliver(task_vars)
                if not result.get("booting"):
                    return result
                awaited, limit, failure = "cloud-init to finish", ssh_limit + CLOUD_INIT_LIMIT, STILL_BOOTING
            except AnsibleConnectionFailure as error:
                # Only a first boot may show another key for a moment.
                if "Host key verification failed" in str(error) and not arguments.get("first_boot"):
                    return {"failed": True, "msg": WRONG_KEY.format(host=self._task.delegate_to or "It")}
                said = str(error).strip().splitlines() or [""]
                awaited, failure = f"ssh, which says: {said[-1]}", f"It does not answer ssh: {error}"
                limit = 0 if "too long for Unix domain socket" in str(error) else ssh_limit
            waited = time.monotonic() - started
            if waited > limit:
                return {"failed": True, "msg": failure}
            if waited > next_news:
                Display().display(f"{host}: waiting ({waited:.0f} of at most {limit:.0f} s) for {awaited}")
                next_news = int(waited) + LATER_NEWS
            time.sleep(PAUSE)
