from __future__ import annotations

DOCUMENTATION = """
name: failure
short_description: Why a host has failed in this run
description:
  - Returns the name and the message of the last task that failed on the host.
  - It needs the callback C(muster.hpc.failures).
author: The Muster authors (!UNKNOWN)
options:
  _terms:
    description: The host's name.
    required: true
  own:
    description: Return an empty string for a host that was stopped only because a task that runs once failed.
    type: bool
    default: false
"""

EXAMPLES = """
- name: Say what went wrong
  ansible.builtin.fail:
    msg: "{{ lookup('muster.hpc.failure', 'cpu-0') }}"
"""

RETURN = """
_raw:
  description: The reason.
  type: list
  elements: str
"""

from typing import Any

from ansible.plugins.lookup import LookupBase

from ansible_collections.muster.hpc.plugins.plugin_utils import failures


class LookupModule(LookupBase):
    def run(self, terms: list[str], variables: dict[str, Any] | None = None, **kwargs: Any) -> list[str]:
        why = failures.noted if kwargs.get("own") else failures.of
        return [why(host) for host in terms]
