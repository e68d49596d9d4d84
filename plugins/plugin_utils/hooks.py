"""The hooks of the stacked environments, and the files that look like hooks and would never run."""

from __future__ import annotations

import difflib
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ansible.errors import AnsibleError
from ansible.utils.display import Display

from ansible_collections.muster.hpc.plugins.plugin_utils.environment import Environment, folder_of
from ansible_collections.muster.hpc.plugins.plugin_utils.scanning.documents import Documents
from ansible_collections.muster.hpc.plugins.plugin_utils.scanning.imports import imported_by

PLAYBOOKS = ("first", "pre", "post")
TASK_FILES = ("image_pre", "image_post")
NAMES = (*PLAYBOOKS, *TASK_FILES)
SUFFIXES = (".yml", ".yaml")
# Any other ending, as in `post.yml.off`, is a way of switching a hook off.
PLAYBOOK = re.compile(r"([^.]+)(\.ya?ml(\.txt|\.ya?ml)?)?", re.IGNORECASE)
OTHER_FOLDERS = ("hook", "Hooks", "HOOKS")
LIKENESS = 0.75


def hooks_of(environment: Environment, loader: Any = None) -> dict[str, list[Path]]:
    """The files to run for each of NAMES, lowest layer first. Without Ansible's loader, vaulted ones are not read."""
    folders = [layer / "hooks" for layer in environment.layers]
    faults = [fault for folder in folders for fault in _faults_of(folder, folders)]
    if faults:
        raise AnsibleError("Nothing was changed, because of the hooks: " + ". ".join(faults) + ".")
    _warn_of_loose_sources(environment)
    found = {name: [path for folder in folders for path in files_of(folder, name)] for name in NAMES}
    documents = Documents(loader)
    repeated = set()
    for kind in (PLAYBOOKS, TASK_FILES):
        of_kind = [path for folder in folders for name in kind for path in files_of(folder, name)]
        repeated |= _run_by_another(of_kind, documents)
    return {name: [path for path in paths if path not in repeated] for name, paths in found.items()}


def names_of(environment: Environment, loader: Any = None) -> list[str]:
    """The playbooks that run, in order, by names that are the same in any checkout."""
    hooks = hooks_of(environment, loader)
    return [name_of(path, environment) for name in PLAYBOOKS for path in hooks[name]]


def name_of(path: Path, environment: Environment) -> str:
    """A file of a layer's hooks, as `site/hooks/pre.yml`."""
    layers = [layer for layer in environment.layers if (layer / "hooks").is_dir()]
    layer = next((layer for layer in layers if path.is_relative_to(layer / "hooks")), None)
    if layer is None:
        return str(path)
    # A checkout's top folder has whatever name it was cloned under.
    if (layer / ".git").exists() and sum((other / ".git").exists() for other in layers) == 1:
        return str(path.relative_to(layer))
    depth = 1
    while sum(other.parts[-depth:] == layer.parts[-depth:] for other in layers) > 1:
        depth += 1
    return str(Path(*layer.parts[-depth:], path.relative_to(layer)))


def files_of(folder: Path, name: str) -> list[Path]:
    return [path for suffix in SUFFIXES if (path := folder / f"{name}{suffix}").exists() or path.is_symlink()]


def skip_mark_of(hook: Path) -> Path:
    """In control's bundle, where links have become copies, this file marks a hook that another layer's runs."""
    return hook.with_name(f".{hook.name}.skip")


def _run_by_another(hooks: list[Path], documents: Documents) -> set[Path]:
    """Those that a hook of another layer imports, or is the same file as. `hooks` has the lowest layer's first."""
    left_out = {hook for hook in hooks if skip_mark_of(hook).exists()}
    importers: dict[Path, Path] = {}
    for place, hook in reversed(list(enumerate(hooks))):
        others = [other for other in hooks if other.parent != hook.parent]
        if hook in left_out or not others:
            continue
        lower = [other for other in hooks[:place] if other in others]
        # The upper path is the one to run, since a playbook finds its files beside the link.
        left_out |= {other for other in lower if other.stem == hook.stem and other.resolve() == hook.resolve()}
        imported = imported_by(hook, lower, documents)
        for other in (other for other in others if other.resolve() in imported):
            left_out.add(other)
            if importers.setdefault(other, hook) != hook:
                Display().warning(
                    f"{other} runs twice, because {hook} and {importers[other]} both import it. "
                    "Remove the imports: the hooks of every layer run by themselves."
                )
    return left_out


def _warn_of_loose_sources(environment: Environment) -> None:
    layers = {layer.resolve() for layer in environment.layers}
    for source in environment.sources:
        folder = folder_of(source)
        if folder.resolve() not in layers and any(files_of(folder / "hooks", name) for name in NAMES):
            Display().warning(
                f"The hooks in {folder / 'hooks'} do not run, because {source} is not an environment's inventory. "
                "To run them, move both to a folder of their own, as inventory/ and hooks/."
            )


def _faults_of(folder: Path, folders: list[Path]) -> Iterator[str]:
    found = [paths for name in NAMES if (paths := files_of(folder, name))]
    yield from (f"{paths[0]} and {paths[1].name} are the same hook; keep one" for paths in found if len(paths) > 1)
    yield from _never_run(folder, {paths[0] for paths in found}, folders)
    if not folder.exists():
        misplaced = (folder.with_name(other) for other in OTHER_FOLDERS)
        yield from (f"{other} is never read; rename it to hooks" for other in misplaced if other.is_dir())


def _never_run(folder: Path, hooks: set[Path], folders: list[Path]) -> Iterator[str]:
    for path in sorted(folder.glob("*")):
        parts = PLAYBOOK.fullmatch(path.name)
        if not parts or path in hooks or not path.is_file():
            continue
        # Without an ending, only a hook's very name counts: `post-install` may be a script.
        meant = _meant(parts[1]) if parts[2] or parts[1] in NAMES else None
        if meant and not any(_is_mentioned(path, other) for other in folders):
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
    # In another layer, the bare name means a file of that layer.
    before = rb"(?<![\w.-])" if folder == path.parent else b"/"
    mention = re.compile(before + re.escape(path.name.encode()))
    others = (other for suffix in SUFFIXES for other in folder.rglob(f"*{suffix}") if other != path and other.is_file())
    return any(mention.search(other.read_bytes()) for other in others)
