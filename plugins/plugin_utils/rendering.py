"""Renders variables for thousands of hosts, most of which have the same values and the same templates."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

from ansible_collections.muster.hpc.plugins.plugin_utils import internals
from ansible_collections.muster.hpc.plugins.plugin_utils.binaries import encode

TEMPLATE = re.compile(rb"\{[{%#]")


class Renderer:
    def __init__(self, templar: Any) -> None:
        self._templar = templar.copy_with_new_env()
        internals.compile_each_template_once(self._templar)
        # By identity, whether a value holds no template. It keeps them alive.
        self._is_plain: dict[int, tuple[Any, bool]] = {}

    def render(self, raw: Any, scope: Mapping[str, Any]) -> Any:
        """Ansible would walk and copy all of a long list of users for each host."""
        if self.is_plain(raw):
            return raw
        if isinstance(raw, Mapping):
            return {key: self.render(value, scope) for key, value in raw.items()}
        if isinstance(raw, list):
            return [self.render(item, scope) for item in raw]
        return self.render_whole(raw, scope)

    def render_whole(self, raw: Any, scope: Mapping[str, Any]) -> Any:
        self._templar.available_variables = scope
        return self._templar.template(raw)

    def is_plain(self, raw: Any) -> bool:
        """It fails for a vaulted value that cannot be read."""
        if id(raw) not in self._is_plain:
            self._is_plain[id(raw)] = (raw, not TEMPLATE.search(encode(raw)))
        return self._is_plain[id(raw)][1]
