"""An environment's hooks, and the files that look like hooks and would never run."""

from __future__ import annotations

import difflib
import re
from collections.abc import Iterator
from pathlib import Path

from ansible.errors import AnsibleError

NAMES = ("first", "pre", "post", "image_pre", "image_post")
SUFFIXES = (".yml", ".yaml")
# Any other ending, as in `post.yml.off`, is a way of switching a hook off.
PLAYBOOK = re.compile(r"([^.]+)(\.ya?ml(\.txt|\.ya?ml)?)?", re.IGNORECASE)
OTHER_FOLDERS = ("hook", "Hooks", "HOOKS")
LIKENESS = 0.75


def hooks_of(environment: Path) -> dict[str, Path]:
    folder = environment / "hooks"
    hooks: dict[str, Path] = {}
    faults = []
    for name in NAMES:
        paths = [path for suffix in SUFFIXES if (path := folder / f"{name}{suffix}").exists() or path.is_symlink()]
        if len(paths) > 1:
            faults.append(f"{paths[0]} and {paths[1].name} are the same hook; keep one")
        if paths:
            hooks[name] = paths[0]
    faults += _never_run(folder, set(hooks.values()))
    if not folder.exists():
        misplaced = (environment / other for other in OTHER_FOLDERS)
        faults += [f"{other} is never read; rename it to hooks" for other in misplaced if other.is_dir()]
    if faults:
        raise AnsibleError("Nothing was changed, because of the hooks: " + ". ".join(faults) + ".")
    return hooks


def _never_run(folder: Path, hooks: set[Path]) -> Iterator[str]:
    for path in sorted(folder.glob("*")):
        parts = PLAYBOOK.fullmatch(path.name)
        if not parts or path in hooks or not path.is_file():
            continue
        # Without an ending, only a hook's very name counts: `post-install` may be a script.
        meant = _meant(parts[1]) if parts[2] or parts[1] in NAMES else None
        if meant and not _is_mentioned(path, folder):
            yield (f"{path} would never run; rename it to {meant}.yml, import it from there, or move it to a subfolder")


def _meant(stem: str) -> str | None:
    name = stem.lower().replace("-", "_")
    # The StackHPC appliance runs it when the system is prepared, and before users and Slurm.
    if name == "post_bootstrap":
        return "pre"
    begun = [hook for hook in NAMES if name.startswith(f"{hook}_")]
    alike = [hook for hook in difflib.get_close_matches(name, NAMES, cutoff=LIKENESS) if hook[0] == name[0]]
    return next(iter(begun + alike), None)


def _is_mentioned(path: Path, folder: Path) -> bool:
    mention = re.compile(rb"(?<![\w.-])" + re.escape(path.name.encode()))
    others = (other for suffix in SUFFIXES for other in folder.rglob(f"*{suffix}") if other != path and other.is_file())
    return any(mention.search(other.read_bytes()) for other in others)
