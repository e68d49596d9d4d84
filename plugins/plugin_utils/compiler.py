"""Builds the binaries at first use, for a copy of the collection that came without them."""

from __future__ import annotations

import fcntl
import hashlib
import os
import platform
import shutil
import subprocess
from pathlib import Path

from ansible.errors import AnsibleActionFail
from ansible.utils.display import Display

PROGRAMS = ["muster-deploy", "muster-node"]
OLDEST_GLIBC = "2.28"


def compiled(collection: Path) -> Path:
    """A folder like `bin/`, with this machine's build of the collection's source."""
    # Without zig, a binary needs a C library as new as this machine's.
    is_portable = bool(shutil.which("cargo-zigbuild"))
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    builds = cache / "muster" / "builds" / _digest(collection)
    portable, native = (builds / kind / "bin" for kind in ("portable", "native"))
    for folder in [portable] if is_portable else [portable, native]:
        if (folder / platform.machine()).exists():
            return folder
    if not shutil.which("cargo"):
        raise AnsibleActionFail(
            f"This copy of Muster ({collection}) has no binaries for {platform.machine()}, and there is no cargo to "
            "build them. Install a release's tarball instead, which has them: `ansible-galaxy collection install "
            "--force muster-hpc-VERSION.tar.gz`. Or install Rust and a C compiler, and run again. "
            "Azimuth's operator needs a version from `make caas-version`."
        )
    folder = portable if is_portable else native
    folder.mkdir(parents=True, exist_ok=True)
    # Ansible's forks all come here at once.
    with open(folder.parent / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / platform.machine()).exists():
            _build(collection, folder, is_portable)
    return folder


def _digest(collection: Path) -> str:
    digest = hashlib.sha256()
    sources = [*collection.glob("modules/*/Cargo.toml"), *collection.glob("modules/*/src/**/*")]
    for path in sorted([*collection.glob("Cargo.*"), *sources]):
        if path.is_file():
            digest.update(os.fsencode(path.relative_to(collection)) + b"\0" + path.read_bytes())
    return digest.hexdigest()[:16]


def _build(collection: Path, folder: Path, is_portable: bool) -> None:
    Display().display(f"Building Muster's binaries into {folder}. This happens once, and takes some minutes.")
    target = folder.parent / "target"
    triple = f"{platform.machine()}-unknown-linux-gnu"
    how = ["zigbuild", f"--target={triple}.{OLDEST_GLIBC}"] if is_portable else ["build"]
    command = ["cargo", *how, "--release", "--locked", "--quiet", f"--target-dir={target}"]
    command += [f"--package={program}" for program in PROGRAMS]
    done = subprocess.run(
        command, cwd=collection, env=_with_zig(), stdin=subprocess.DEVNULL, capture_output=True, check=False
    )
    if done.returncode:
        raise AnsibleActionFail(
            "cargo could not build Muster's binaries. Mend what it names, or install a release's tarball, "
            f"which has them.\n{done.stderr.decode(errors='replace')[-3000:]}"
        )
    staged = target / "staged"
    staged.mkdir(exist_ok=True)
    for program in PROGRAMS:
        shutil.copy(target / (triple if is_portable else "") / "release" / program, staged)
    staged.rename(folder / platform.machine())
    shutil.rmtree(target)


def _with_zig() -> dict[str, str]:
    """pip's zig is in the Python environment of cargo-zigbuild, which need not be first on the PATH."""
    python = Path(shutil.which("cargo-zigbuild") or "/none").resolve().with_name("python3")
    return {**({"CARGO_ZIGBUILD_PYTHON_PATH": str(python)} if python.exists() else {}), **os.environ}
