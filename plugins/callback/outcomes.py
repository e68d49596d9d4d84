from __future__ import annotations

DOCUMENTATION = """
name: outcomes
type: aggregate
short_description: Tell control's agent how each node's configuration ended
description:
  - Writes to the file that C(MUSTER_OUTCOMES) names, for each host, that it is configured or which task failed.
author: The Muster authors (!UNKNOWN)
"""

import json
import os
from pathlib import Path
from typing import Any

from ansible.plugins.callback import CallbackBase


class CallbackModule(CallbackBase):
    CALLBACK_VERSION = 2.0
    CALLBACK_TYPE = "aggregate"
    CALLBACK_NAME = "muster.hpc.outcomes"
    CALLBACK_NEEDS_ENABLED = True

    def __init__(self) -> None:
        super().__init__()
        self._outcomes: dict[str, Any] = {}

    def v2_runner_on_ok(self, result: Any) -> None:
        if result._result.get("ansible_facts", {}).get("muster_configured"):
            self._outcomes[result._host.name] = "configured"

    def v2_runner_on_failed(self, result: Any, ignore_errors: bool = False) -> None:
        if not ignore_errors:
            task, message = result._task.name or result._task.action, str(result._result.get("msg", "it failed"))
            # Its message names the service already.
            is_handed_over = result._task.action.endswith("cluster_outcome")
            self._outcomes[result._host.name] = {"failed": message if is_handed_over else f"{task}: {message}"}

    def v2_runner_on_unreachable(self, result: Any) -> None:
        self.v2_runner_on_failed(result)

    def v2_playbook_on_stats(self, stats: Any) -> None:
        # A failure that was rescued is none.
        final = {
            host: outcome
            for host, outcome in self._outcomes.items()
            if outcome == "configured" or host in stats.failures or host in stats.dark
        }
        Path(os.environ["MUSTER_OUTCOMES"]).write_text(json.dumps(final), encoding="utf-8")
