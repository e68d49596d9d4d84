"""Written by Muster. Writes Slurm's metrics for the node exporter, and tells the job list its users' names."""

from __future__ import annotations

import contextlib
import json
import pwd
import ssl
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path

SETTINGS = json.loads(Path("/etc/muster/watcher.json").read_text())
FAILURES = (subprocess.SubprocessError, OSError)


def run(*command: str, stdin: str = "") -> str:
    return subprocess.run(command, input=stdin, capture_output=True, check=True, timeout=60, errors="replace").stdout


def metric(name: str, value: float, **labels: str) -> str:
    pairs = (
        f"{key}={json.dumps(''.join(filter(str.isprintable, it)), ensure_ascii=False)}" for key, it in labels.items()
    )
    return f"muster_{name}{{{','.join(pairs)}}} {value}\n"


def of_nodes() -> Iterator[str]:
    columns = "--Format=NodeList:0|,StateComplete:0|,CPUsState:0|,Reason:0"
    rows = (line.split("|", 3) for line in run("sinfo", "--all", "--Node", "--noheader", columns).splitlines())
    nodes = {row[0]: row[1:] for row in rows if len(row) == 4}
    states, cpus = Counter(dict.fromkeys(["idle", "allocated"], 0)), Counter[str]()
    for node, (state, counts, reason) in nodes.items():
        flags = state.split("+")
        is_on = not any(flag.startswith("power") and flag != "power_down" for flag in flags)
        states[next((it for it in ("down", "drain") if it in flags), flags[0] if is_on else "off")] += 1
        cpus.update(dict(zip(["allocated", "idle", "other"], map(int, counts.split("/")))))
        yield metric("node_on", int(is_on), node=node)
        # An admin's own drain is no news to them.
        if "[muster: " in reason or "invalid_reg" in flags or (is_on and "not_responding" in flags):
            usual = "it does not answer" if "not_responding" in flags else "it is not as slurm.conf describes it"
            yield metric("node_fault", 1, node=node, reason=usual if reason == "none" else reason)
    yield from (metric("nodes", count, state=state) for state, count in states.items())
    yield from (metric("cpus", count, state=state) for state, count in cpus.items())


def of_jobs() -> Iterator[str]:
    states = Counter(dict.fromkeys(["running", "pending"], 0))
    expanded: dict[str, list[str]] = {}
    for line in run("squeue", "--all", "--noheader", "--Format=JobID:0|,State:0|,NodeList:0").splitlines():
        job, state, nodes = line.split("|")
        states[state.lower()] += 1
        if nodes not in expanded:
            expanded[nodes] = run("scontrol", "show", "hostnames", nodes).split() if "[" in nodes else nodes.split(",")
        yield from (metric("job_node", 1, id=job, node=node) for node in expanded[nodes] if node)
    yield from (metric("jobs", count, state=state) for state, count in states.items())


def given_expiries() -> Iterator[str]:
    for what, date in SETTINGS["expiries"].items():
        yield metric("expiry_time_seconds", datetime.fromisoformat(str(date)).timestamp(), what=what)


def certificate_expiries() -> Iterator[str]:
    for name in SETTINGS["portal_names"]:
        with contextlib.suppress(*FAILURES):
            chain = run("openssl", "s_client", "-connect", f"{SETTINGS['portal_host']}:443", "-servername", name)
            issuer, end = run("openssl", "x509", "-noout", "-issuer", "-enddate", stdin=chain).splitlines()
            # Those of Caddy's own authority last for hours.
            if "Caddy Local Authority" not in issuer:
                expiry = ssl.cert_time_to_seconds(end.partition("=")[2])
                yield metric("expiry_time_seconds", expiry, what=f"the certificate of {name}")


def of_control() -> Iterator[str]:
    with contextlib.suppress(*FAILURES):
        alerts = json.loads(run("/usr/local/bin/muster", "alerts"))
        yield from (metric("drift", 1, node=node, summary=summary) for node, summary in alerts["drift"].items())
        if alerts["backup"]:
            yield metric("backup_fault", 1, reason=alerts["backup"])


def name_users() -> None:
    unnamed = (
        "SELECT DISTINCT uid FROM muster.jobs WHERE user RLIKE '^[0-9]+$' AND submit_time > UNIX_TIMESTAMP() - 86400"
    )
    for uid in map(int, run("mariadb", "--skip-column-names", stdin=unnamed).split()):
        with contextlib.suppress(KeyError):
            run(
                "mariadb",
                stdin=f"REPLACE INTO muster.users VALUES ({uid}, X'{pwd.getpwuid(uid).pw_name.encode().hex()}')",
            )


def of_slurm() -> list[str]:
    try:
        lines = [*of_nodes(), *of_jobs(), metric("daemon_up", 1, daemon="slurmctld")]
    except FAILURES:
        lines = [metric("daemon_up", 0, daemon="slurmctld")]
    try:
        run("sacctmgr", "show", "cluster")
        lines.append(metric("daemon_up", 1, daemon="slurmdbd"))
    except FAILURES:
        lines.append(metric("daemon_up", 0, daemon="slurmdbd"))
    return lines


def measure() -> list[str]:
    lines = of_slurm() if SETTINGS["has_slurm"] else []
    lines += [*of_control(), *given_expiries(), *certificate_expiries()]
    return [*lines, metric("metrics_time_seconds", time.time())]


def main() -> None:
    path, has_view = Path(SETTINGS["file"]), False
    while True:
        path.with_suffix(".new").write_text("".join(measure()))
        path.with_suffix(".new").replace(path)
        try:
            # The view can be made only once Slurm has made its table, and again after a restore.
            if SETTINGS["has_slurm"]:
                if not has_view:
                    run("mariadb", stdin=Path("/etc/muster/jobs.sql").read_text())
                name_users()
            has_view = True
        except FAILURES:
            has_view = False
        time.sleep(int(SETTINGS["interval"]))


if __name__ == "__main__":
    if sys.argv[1:] != ["check"]:
        main()
    try:
        list(given_expiries())
    except ValueError as error:
        sys.exit(f"monitoring_expiries: write each date as 2030-12-31: {error}")
