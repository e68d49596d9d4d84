"""How the values that Muster resolved join a host's own variables."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import ansible.template
from ansible.utils.unsafe_proxy import wrap_var

# Lists a host's cached variables, so that the next run does not read them back as the user's.
CACHED = "muster_cached"
NODES = "muster_nodes"
CONTROL = "muster_control"
POOL = "muster_pool"
GROUPS = (NODES, CONTROL, POOL)


def as_text(value: Any) -> Any:
    """Keeps Ansible from rendering what was read from JSON. Since 2.19 it renders only what it trusts."""
    return value if hasattr(ansible.template, "trust_as_template") else wrap_var(value)


def additions(own: Mapping[str, Any], resolved: Mapping[str, Any]) -> dict[str, Any]:
    """A variable that the user set on the host itself stays theirs."""
    earlier = own.get(CACHED, ())
    added = {name: value for name, value in resolved.items() if name not in own or name in earlier}
    return {**added, CACHED: list(added)}


def remove_from(own: dict[str, Any]) -> dict[str, Any]:
    """Leaves only the user's variables, and returns the others."""
    return {name: own.pop(name) for name in [*own.get(CACHED, ()), CACHED] if name in own}


def groups_of(resolved: Mapping[str, Any]) -> list[str]:
    if resolved["muster_node"].get("by_control"):
        return [POOL]
    return [NODES, CONTROL] if resolved["muster_node"]["control"] else [NODES]
