"""Which hosts a play is for. Ansible's own matcher knows only this run's groups and limit, and warns of a miss."""

from __future__ import annotations

import fnmatch
import re
from collections.abc import Mapping, Sequence
from typing import Any

from ansible.inventory.manager import order_patterns, split_host_pattern

from ansible_collections.muster.hpc.plugins.plugin_utils.scanning.expressions import is_template, texts_in

SUBSCRIPT = re.compile(r"(.+)\[(?:(-?\d+)|(\d+)[:-](\d*))\]")


def hosts_matching(pattern: Any, groups: Mapping[str, Sequence[str]]) -> set[str]:
    """A pattern that is a template may match any host."""
    texts = list(texts_in(pattern))
    if any(map(is_template, texts)):
        return set(groups["all"])
    hosts: set[str] = set()
    for term in order_patterns(split_host_pattern(texts)):
        if term.startswith("!"):
            hosts -= set(_matching(term[1:], groups))
        elif term.startswith("&"):
            hosts &= set(_matching(term[1:], groups))
        else:
            hosts |= set(_matching(term, groups))
    return hosts


def _matching(term: str, groups: Mapping[str, Sequence[str]]) -> list[str]:
    if not term.startswith("~") and (subscript := SUBSCRIPT.fullmatch(term)):
        name, only, first, last = subscript.groups()
        hosts = _matching(name, groups)
        return hosts[int(only) :][:1] if only else hosts[int(first) : int(last) + 1 if last else None]
    try:
        matches = re.compile(term[1:] if term.startswith("~") else fnmatch.translate(term)).match
    except re.error:
        return []
    members = [host for name, hosts in groups.items() if matches(name) for host in hosts]
    return list(dict.fromkeys([*members, *filter(matches, groups["all"])]))
