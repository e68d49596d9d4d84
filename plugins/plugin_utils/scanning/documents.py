"""Reads playbooks and task files without running them. What cannot be read is left for Ansible to report."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml
from ansible.errors import AnsibleError
from ansible.module_utils.common.yaml import SafeLoader
from ansible.parsing.splitter import parse_kv

Entry = dict[str, Any]
BLOCKS = ("block", "rescue", "always")
TASK_LISTS = ("pre_tasks", "tasks", "post_tasks", "handlers")
TASK_IMPORTS = ("import_tasks", "include_tasks", "include")


class _Loader(SafeLoader):
    """Gives None for `!unsafe` and `!vault` values, which are never rendered."""


_Loader.add_multi_constructor("!", lambda _loader, _tag, _node: None)


class Documents:
    def __init__(self, loader: Any = None) -> None:
        self._loader = loader
        self._parsed: dict[Path, Any] = {}

    def text(self, path: Path) -> str:
        with contextlib.suppress(AnsibleError, OSError):
            if self._loader is None:
                return path.read_text(errors="replace")
            in_clear = self._loader.get_real_file(str(path))
            try:
                return Path(in_clear).read_text(errors="replace")
            finally:
                self._loader.cleanup_tmp_file(in_clear)
        return ""

    def data(self, path: Path) -> Any:
        if path not in self._parsed:
            self._parsed[path] = None
            with contextlib.suppress(yaml.YAMLError, ValueError):
                self._parsed[path] = yaml.load(self.text(path), Loader=_Loader)
        return self._parsed[path]


def listed(value: Any) -> list[Any]:
    if value is None:
        return []
    return value if isinstance(value, list) else [value]


def mapping(value: Any) -> Entry:
    """Variables are a mapping, or in older playbooks a list of them."""
    return {str(key): item for part in listed(value) if isinstance(part, dict) for key, item in part.items()}


def entries(value: Any) -> Iterator[Entry]:
    """The plays or tasks of a list, with Ansible's own actions under their short names."""
    for entry in listed(value):
        if isinstance(entry, dict):
            yield {short_name(str(key)): item for key, item in entry.items()}


def short_name(plugin: str) -> str:
    return plugin.removeprefix("ansible.builtin.").removeprefix("ansible.legacy.")


def arguments(task: Entry, *actions: str) -> Entry:
    """Empty unless the task runs one of the actions. What is given without a key is under `file`."""
    for action in actions:
        if action not in task:
            continue
        given = task[action]
        if isinstance(given, str):
            try:
                given = parse_kv(given)
            except AnsibleError:
                return {}
            if "_raw_params" in given:
                given["file"] = given.pop("_raw_params")
        return {**mapping(task.get("args")), **mapping(given)}
    return {}
