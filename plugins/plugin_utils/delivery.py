"""Runs the node binary on a target: in one round trip when the target has it cached."""

from __future__ import annotations

import functools
import hashlib
import json
import shlex
from pathlib import Path
from typing import Any

from ansible.errors import AnsibleActionFail
from ansible.plugins.action import ActionBase
from ansible.utils.display import Display

from ansible_collections.muster.hpc.plugins.plugin_utils.binaries import builds_of, request_of
from ansible_collections.muster.hpc.plugins.plugin_utils.compiler import OLDEST_GLIBC

Result = dict[str, Any]

# Sets $cache and $binary. Root's cache is never in a place that another user can write to.
LOCATE = """
cache={cache}
[ -n "$cache" ] || if [ "$(id -u)" = 0 ]; then cache=/var/cache/muster; else cache=$HOME/.cache/muster; fi
case $(uname -m) in {hashes} *) hash=none;; esac
binary=$cache/node-$hash
"""

STATE = """
if [ -x "$binary" ]; then state=cached; elif [ -f "$binary" ]; then state=noexec; else state=missing; fi
echo; echo "muster-cache $state $(uname -m) $binary"
"""

RUN = """
[ ! -x "$binary" ] || exec "$binary" -
cat >/dev/null
"""

# A cache that cannot be written is no error: the binary then runs from the task's own folder.
STORE = """
(
  set -e
  umask 077
  mkdir -p "$cache"
  new=$(mktemp "$cache/new-XXXXXX")
  trap 'rm -f "$new"' EXIT
  cat >"$new"
  sha256sum "$new" | grep -q "^$hash"
  chmod 700 "$new"
  mv -f "$new" "$binary"
  find "$cache" -maxdepth 1 -name 'node-*' ! -name "node-$hash" -mmin +60 -delete
) {source}
"""


def hashes_of_builds() -> dict[str, str]:
    return {machine: _hash_of(path, path.stat().st_mtime_ns) for machine, path in builds_of("muster-node").items()}


@functools.cache
def _hash_of(path: Path, _modified: int) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


class Delivery:
    def __init__(self, action: ActionBase, task_vars: dict[str, Any]) -> None:
        self._action = action
        self._task_vars = task_vars
        self._builds = builds_of("muster-node")
        hashes = " ".join(f"{shlex.quote(machine)}) hash={it};;" for machine, it in hashes_of_builds().items())
        cache = action._templar.template(task_vars.get("muster_cache_dir", ""))
        self._locate = LOCATE.format(cache=shlex.quote(str(cache)), hashes=hashes)

    def run(self, request: bytes | None = None) -> Result:
        """Without a request, the task's own arguments are sent."""
        request = request or request_of(self._action)
        if not self._action._task.async_val:
            reply = self._shell(RUN + STATE, request)
            if (cache := _cache_of(reply)) and cache.state == "missing":
                self._shell(STORE.format(source=""), self._build_for(cache.machine))
                reply = self._shell(RUN + STATE, request)
            if not _cache_of(reply) and not _needs_terminal(reply):
                return _result_of(reply)
        return self._run_from_files(request)

    def _run_from_files(self, request: bytes) -> Result:
        """The slow way, which needs neither stdin nor a usable cache."""
        action = self._action
        binary = self._binary_without_stdin()
        if action._task.async_val:
            result: Result = action._execute_module(
                module_name="muster.hpc.native_async",
                module_args={"binary": binary, "request": request.decode()},
                task_vars=self._task_vars,
                wrap_async=True,
            )
            return result
        arguments = self._upload("args", request)
        return _result_of(self._shell(shlex.join([binary, arguments])))

    def _binary_without_stdin(self) -> str:
        cache = self._probe(STATE)
        if cache.state == "cached":
            return cache.binary
        uploaded = self._upload("muster-node", self._build_for(cache.machine))
        cache = self._probe(STORE.format(source=f"<{shlex.quote(uploaded)}") + STATE)
        return cache.binary if cache.state == "cached" else uploaded

    def _probe(self, script: str) -> Cache:
        reply = self._shell(script)
        if cache := _cache_of(reply):
            return cache
        raise AnsibleActionFail(f"Cannot run a shell on the host: {reply['stderr'] or reply['stdout']}")

    def _upload(self, name: str, data: bytes) -> str:
        action = self._action
        shell = action._connection._shell
        folder = shell.tmpdir or action._make_tmp_path()
        path: str = shell.join_path(folder, name)
        action._transfer_data(path, data)
        action._fixup_perms2([folder, path])
        return path

    def _build_for(self, machine: str) -> bytes:
        if machine not in self._builds:
            built = ", ".join(sorted(self._builds))
            raise AnsibleActionFail(
                f"This host is {machine}, and this copy of Muster has node binaries only for: {built}. "
                "A release's tarball has x86_64 and aarch64; install one, or give the host a flavor that fits."
            )
        return self._builds[machine].read_bytes()

    def _shell(self, script: str, stdin: bytes | None = None) -> Result:
        action = self._action
        command = f"{action._compute_environment_string()} /bin/sh -c {shlex.quote(self._locate + script)}"
        reply: Result = action._low_level_execute_command(command, in_data=stdin)
        return reply


class Cache:
    """What the STATE script printed."""

    def __init__(self, line: str) -> None:
        self.state, self.machine, self.binary = line.split(" ", 3)[1:]


def _cache_of(reply: Result) -> Cache | None:
    lines = (line for line in reply["stdout_lines"] if line.startswith("muster-cache "))
    return next(map(Cache, lines), None)


def _needs_terminal(reply: Result) -> bool:
    return bool(reply["rc"]) and "tty" in reply["stderr"] and not _json_lines(reply)


def _json_lines(reply: Result) -> list[str]:
    """Login scripts may print around the result."""
    return [line for line in reply["stdout"].split("\n") if line.startswith('{"changed"')]


def _result_of(reply: Result) -> Result:
    lines = _json_lines(reply)
    if not lines:
        said = reply["stderr"].strip() or reply["stdout"].strip()
        raise AnsibleActionFail(
            f"Muster's node binary did not run (exit status {reply['rc']}): {said}\n{_advice(said)}"
        )
    if reply["stderr"]:
        Display().vvv(reply["stderr"])
    result: Result = json.loads(lines[-1])
    return result


def _advice(said: str) -> str:
    if "GLIBC_" in said or "not found" in said:
        return (
            f"It does not fit this host's C library. A release's binaries need glibc {OLDEST_GLIBC} or later. "
            "Those built at first use need the deploy host's, unless you `pip install cargo-zigbuild ziglang` there."
        )
    return "If the host forbids programs there, set muster_cache_dir to a folder that allows them."
