"""Playbooks that are written during a run, since `import_playbook` takes one file and no loop."""

from __future__ import annotations

import base64
import tempfile
from pathlib import Path
from typing import Any

from ansible import constants

from ansible_collections.muster.hpc.plugins.plugin_utils.binaries import COLLECTION, encode

NOTHING = COLLECTION / "playbooks" / "parts" / "nothing.yml"


def joined(imports: list[tuple[Path, dict[str, Any]]]) -> Path:
    """A playbook that imports each path in order, with its `vars`. Ansible removes it when the run ends."""
    if not imports:
        return NOTHING
    entries = [{"ansible.builtin.import_playbook": _as_text(path), "vars": variables} for path, variables in imports]
    with tempfile.NamedTemporaryFile(dir=constants.DEFAULT_LOCAL_TMP, suffix=".yml", delete=False) as playbook:
        playbook.write(encode(entries))
    return Path(playbook.name)


def _as_text(path: Path) -> str:
    """Ansible would render a path's braces, and 2.15 cuts it at a space even when it is marked unsafe."""
    return "{{ '" + base64.b64encode(bytes(path.absolute())).decode() + "' | ansible.builtin.b64decode }}"
