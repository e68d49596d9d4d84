"""The files that a hook imports, as far as its text tells."""

from __future__ import annotations

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ansible.utils.display import Display

from ansible_collections.muster.hpc.plugins.plugin_utils.scanning.documents import (
    BLOCKS,
    TASK_IMPORTS,
    Documents,
    Entry,
    arguments,
    entries,
    mapping,
)
from ansible_collections.muster.hpc.plugins.plugin_utils.scanning.expressions import UNKNOWN, possible_texts


def imported_by(hook: Path, lower: list[Path], documents: Documents) -> set[Path]:
    """The real paths of what it imports, directly or not. `lower` are the hooks of the layers below it."""
    found: set[Path] = set()
    waiting = [hook]
    while waiting:
        file = waiting.pop()
        for target, variables in _imports(documents.data(file), {}):
            for path in files_meant(target, variables, file, lower):
                if path.resolve() not in found:
                    found.add(path.resolve())
                    waiting.append(path)
    return found


def files_meant(target: Any, variables: Entry, file: Path, hooks: list[Path]) -> Iterator[Path]:
    """What an import in `file` may name. A path that begins with something unknown is matched to `hooks` by its end."""
    for text in possible_texts(target, {"playbook_dir": str(file.parent), **variables}):
        if UNKNOWN not in text:
            path = file.parent / os.path.expanduser(text)
            if os.path.isfile(path):
                plain = Path(os.path.normpath(path))
                yield plain if plain.resolve() == path.resolve() else path.resolve()
            continue
        end = tuple(part for part in Path(os.path.normpath(text.rpartition(UNKNOWN)[2])).parts if part.strip("./"))
        matches = [hook for hook in hooks if end and hook.parts[-len(end) :] == end and hook != file]
        if not matches:
            continue
        # Of several, the one whose layer the import mentions, or else the nearest.
        named = [hook for hook in matches if hook.parent.parent.name.lower() in f"{target} {text}".lower()]
        if not named:
            Display().warning(
                f"{file} imports {target}, which is taken to be {matches[-1]}, so that hook does not run by itself. "
                "If it is, remove the import; if not, rename the imported file."
            )
        yield (named or matches)[-1]


def _imports(listing: Any, inherited: Entry) -> Iterator[tuple[Any, Entry]]:
    for entry in entries(listing):
        variables = {**inherited, **mapping(entry.get("vars")), "item": entry.get("loop", entry.get("with_items"))}
        if target := entry.get("import_playbook") or arguments(entry, *TASK_IMPORTS).get("file"):
            yield target, variables
        for block in BLOCKS:
            yield from _imports(entry.get(block), variables)
