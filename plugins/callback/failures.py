from __future__ import annotations

DOCUMENTATION = """
name: failures
type: aggregate
short_description: Keep why each node failed, for the message that ends the run
description:
  - With it, the last message of C(site.yml) gives each failed node's task and error. Azimuth shows its users no other.
author: The Muster authors (!UNKNOWN)
"""

from typing import Any

from ansible.plugins.callback import CallbackBase

from ansible_collections.muster.hpc.plugins.plugin_utils import failures


class CallbackModule(CallbackBase):
    CALLBACK_VERSION = 2.0
    CALLBACK_TYPE = "aggregate"
    CALLBACK_NAME = "muster.hpc.failures"
    CALLBACK_NEEDS_ENABLED = True

    def v2_runner_on_failed(self, result: Any, ignore_errors: bool = False) -> None:
        if not ignore_errors:
            task = result._task
            host = None if task.run_once else result._host.name
            failures.note(host, f"{task.name or task.action}: {result._result.get('msg', 'it failed')}")

    def v2_runner_on_unreachable(self, result: Any) -> None:
        self.v2_runner_on_failed(result)
