from __future__ import annotations

DOCUMENTATION = """
name: hook
short_description: The path of one of the environment's hooks
description:
  - Returns C(hooks/NAME.yml) or C(hooks/NAME.yaml) of the environment, or a playbook that does nothing.
  - Fails when a file is named like a hook and would never run.
author: The Muster authors (!UNKNOWN)
options:
  _terms:
    description: The hook's name, such as C(pre) or C(post).
    required: true
  optional:
    description: Return nothing for a hook that is not there.
    type: bool
    default: false
"""

EXAMPLES = """
- name: Run the environment's last words
  ansible.builtin.import_playbook: "{{ lookup('muster.hpc.hook', 'post') }}"
"""

RETURN = """
_raw:
  description: The playbook's path.
  type: list
  elements: path
"""

from typing import Any

from ansible.plugins.lookup import LookupBase

from ansible_collections.muster.hpc.plugins.plugin_utils.binaries import COLLECTION
from ansible_collections.muster.hpc.plugins.plugin_utils.environment import Environment
from ansible_collections.muster.hpc.plugins.plugin_utils.hooks import hooks_of

NO_HOOK = COLLECTION / "playbooks" / "parts" / "nothing.yml"


class LookupModule(LookupBase):
    def run(self, terms: list[str], variables: dict[str, Any] | None = None, **kwargs: Any) -> list[str]:
        environment = Environment((variables or {}).get("ansible_inventory_sources", []))
        found = hooks_of(environment.folder)
        hooks = [found.get(name, NO_HOOK) for name in terms]
        return [str(hook) for hook in hooks if hook != NO_HOOK or not kwargs.get("optional")]
