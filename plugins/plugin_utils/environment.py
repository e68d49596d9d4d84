"""Where an environment's files are, worked out from Ansible's inventory sources."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from ansible.constants import YAML_FILENAME_EXTENSIONS
from ansible.inventory.manager import IGNORED

GENERATED = "zz-muster.yml"
DEFAULT_SOURCE = Path("/etc/ansible/hosts")


class Environment:
    def __init__(self, sources: Iterable[str]) -> None:
        # A source with a comma is a list of hosts, unless a file has that name.
        paths = (source for source in sources if source and ("," not in source or os.path.exists(source)))
        self.sources = [Path(os.path.abspath(os.path.expanduser(path))) for path in paths]
        last = self.sources[-1] if self.sources else Path.cwd()
        self.folder = folder_of(last)
        self.generated_file = _inventory_of(last) / GENERATED
        folders = [*(folder_of(source) for source in self.sources if _is_of_an_environment(source)), self.folder]
        # The stacked environments, each once and at its last place, as for variables. The last is `folder`.
        self.layers: list[Path] = [
            folder
            for place, folder in enumerate(folders)
            if folder.resolve() not in (later.resolve() for later in folders[place + 1 :])
        ]

    def reads_generated_file(self) -> bool:
        return any(source in (self.generated_file, self.generated_file.parent) for source in self.sources)

    def variable_files(self) -> Iterator[dict[str, str | bool]]:
        """What is in the sources' `group_vars` and `host_vars`, each with the name that Ansible reads it for."""
        for folder in dict.fromkeys(map(_inventory_of, self.sources)):
            for kind in ("group_vars", "host_vars"):
                for path in sorted(folder.glob(f"{kind}/*")):
                    name = path.stem if path.suffix in YAML_FILENAME_EXTENSIONS else path.name
                    yield {"path": str(path), "name": name, "of_group": kind == "group_vars"}

    def inventory_files(self) -> Iterator[Path]:
        """The files that the user means Ansible to parse."""
        for source in self.sources:
            if source != DEFAULT_SOURCE or source.exists():
                yield from self._files_in(source)

    def _files_in(self, source: Path) -> Iterator[Path]:
        if source.name == GENERATED or (source.name == "hooks" and source.parent in self.layers):
            return
        if not source.is_dir():
            yield source
            return
        for entry in sorted(source.iterdir()):
            if not IGNORED.search(os.fsencode(entry.name)):
                yield from self._files_in(entry)


def folder_of(source: Path) -> Path:
    inventory = _inventory_of(source)
    return inventory.parent if inventory.name == "inventory" else inventory


def _inventory_of(source: Path) -> Path:
    return source if source.is_dir() else source.parent


def _is_of_an_environment(source: Path) -> bool:
    """A loose file may lie anywhere, and /etc/ansible is the machine's: what is beside them is not this cluster's."""
    if folder_of(source) in (DEFAULT_SOURCE, DEFAULT_SOURCE.parent):
        return False
    return source.is_dir() or "inventory" in (source.name, source.parent.name)
