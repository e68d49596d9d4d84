from __future__ import annotations

DOCUMENTATION = """
name: hook
short_description: The playbook that runs a hook of the stacked environments
description:
  - Returns one playbook that runs C(hooks/NAME.yml) or C(hooks/NAME.yaml) of every stacked environment, in the order
    of the inventory sources. It is the hook itself when there is one, and does nothing when there is none.
  - A hook that another environment's imports, or links to, runs only there.
  - Fails when a file is named like a hook and would never run.
author: The Muster authors (!UNKNOWN)
options:
  _terms:
    description: The hook's name, such as C(pre) or C(post).
    required: true
  optional:
    description:
      Return each environment's own file, and nothing for a hook that is not there. Use it for the task files
      C(image_pre) and C(image_post).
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

from ansible_collections.muster.hpc.plugins.plugin_utils.environment import Environment
from ansible_collections.muster.hpc.plugins.plugin_utils.hooks import hooks_of
from ansible_collections.muster.hpc.plugins.plugin_utils.playbooks import joined


class LookupModule(LookupBase):
    def run(self, terms: list[str], variables: dict[str, Any] | None = None, **kwargs: Any) -> list[str]:
        environment = Environment((variables or {}).get("ansible_inventory_sources", []))
        found = hooks_of(environment, self._loader)
        hooks = [found.get(name, []) for name in terms]
        if kwargs.get("optional"):
            return [str(path) for paths in hooks for path in paths]
        return [str(paths[0] if len(paths) == 1 else joined([(path, {}) for path in paths])) for paths in hooks]
