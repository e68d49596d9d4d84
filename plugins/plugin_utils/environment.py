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
        inventory = last if last.is_dir() else last.parent
        self.folder = inventory.parent if inventory.name == "inventory" else inventory
        self.generated_file = inventory / GENERATED

    def reads_generated_file(self) -> bool:
        return any(source in (self.generated_file, self.generated_file.parent) for source in self.sources)

    def variable_files(self) -> Iterator[dict[str, str | bool]]:
        """What is in the sources' `group_vars` and `host_vars`, each with the name that Ansible reads it for."""
        for folder in dict.fromkeys(source if source.is_dir() else source.parent for source in self.sources):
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
        if source.name == GENERATED or source == self.folder / "hooks":
            return
        if not source.is_dir():
            yield source
            return
        for entry in sorted(source.iterdir()):
            if not IGNORED.search(os.fsencode(entry.name)):
                yield from self._files_in(entry)
