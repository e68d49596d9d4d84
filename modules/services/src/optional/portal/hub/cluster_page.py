"""Written by Muster. The page of the whole cluster, for the users in monitoring_admins."""

from __future__ import annotations

import asyncio
import json
import time
from collections import defaultdict
from collections.abc import Awaitable
from datetime import datetime, timedelta, timezone
from typing import Any
from urllib.parse import quote, urlencode

import monitoring
from jupyterhub.handlers import BaseHandler
from privileged import SETTINGS, run
from slurm import rows
from tornado import httpclient, web

MOST_JOBS = 200
SILENCE = timedelta(days=1)
DAY, STEP = 86400, 300
BLUE, ORANGE = (47, 125, 210), (224, 123, 20)
MEMORY = 'node_memory_{}_bytes{{compute="true"}}'
PLOTS = {
    "Cores": {"in use": 'sum(muster_cpus{state="allocated"})', "all": "sum(muster_cpus)"},
    "Jobs": {"running": 'sum(muster_jobs{state="running"})', "waiting": 'sum(muster_jobs{state="pending"})'},
    "Memory in GB": {
        "in use": f"sum({MEMORY.format('MemTotal')} - {MEMORY.format('MemAvailable')}) / 2^30",
        "all": f"sum({MEMORY.format('MemTotal')}) / 2^30",
    },
}
# Slurm's flags and states, of which the first that a node has counts. Those that are true need an admin.
STATES = {
    "down": ("down", True),
    "invalid_reg": ("not as configured", True),
    "drain": ("drained", True),
    "powering_up": ("starting", False),
    "powered_down": ("off", False),
    "powering_down": ("stopping", False),
    "not_responding": ("not answering", True),
    "allocated": ("full", False),
    "mixed": ("partly used", False),
}


async def nodes() -> list[dict[str, Any]]:
    """Those that are alike share a row."""
    alike = defaultdict(dict)
    for name, state, reason in await rows("sinfo", ["NodeList", "StateComplete", "Reason"], "--Node"):
        flags = state.split("+")
        words, is_faulty = next((said for flag, said in STATES.items() if flag in flags), (flags[0], False))
        alike[not is_faulty, words, "" if reason == "none" else reason][name] = None
    return [
        {"is_faulty": not is_well, "state": state, "reason": reason, "names": list(names)}
        for (is_well, state, reason), names in sorted(alike.items())
    ]


async def drift() -> dict[str, str]:
    said = json.loads(await run("/usr/local/bin/muster", "alerts"))
    return said["drift"] | dict.fromkeys(said["paused"], "Its checks are paused.")


async def queue() -> dict[str, Any]:
    columns = ["JobArrayID", "UserName", "Name", "State", "NumCPUs", "TimeUsed", "ReasonList"]
    jobs = await rows("squeue", columns, "--sort=-t,-p")
    return {"count": len(jobs), "first": jobs[:MOST_JOBS]}


async def storage() -> list[list[str]]:
    # It fails for a folder that this cluster lacks.
    measure = 'timeout 5 df --block-size=1M --output=file,used,size "$@" 2>/dev/null; true'
    folders = [SETTINGS["homes"], "/project", "/scratch", SETTINGS["state_dir"], "/"]
    printed = await run("sh", "-c", measure, "df", *folders)
    return [line.rsplit(maxsplit=2) for line in printed.splitlines()[1:]]


async def alerts() -> list[dict[str, Any]]:
    return await monitoring.call("alertmanager", "api/v2/alerts?" + urlencode({"filter": "alertname!=Heartbeat"}))


async def plot(title: str, queries: dict[str, str]) -> dict[str, Any]:
    now, lines = time.time(), []
    for (name, query), colour in zip(queries.items(), (BLUE, ORANGE)):
        asked = urlencode({"query": query, "start": now - DAY, "end": now, "step": STEP})
        series = (await monitoring.call("prometheus", f"api/v1/query_range?{asked}"))["data"]["result"]
        points = [((moment - now) / 3600, float(value)) for it in series for moment, value in it["values"]]
        lines.append({"name": name, "colour": colour, "points": points})
    svg = await run("/usr/local/bin/muster", "portal", "plot", stdin=json.dumps({"lines": lines}))
    return {"title": title, "lines": lines, "svg": svg}


async def plots() -> list[dict[str, Any]]:
    return await asyncio.gather(*(plot(title, queries) for title, queries in PLOTS.items()))


async def if_it_answers(part: Awaitable[Any]) -> Any:
    """The page is needed most when a service is down."""
    try:
        return await part
    except (RuntimeError, OSError, httpclient.HTTPClientError):
        return None


class ClusterPage(BaseHandler):
    @web.authenticated
    async def get(self) -> None:
        monitoring.require_admin(self.current_user)
        parts = [nodes, drift, queue, storage, *([alerts, plots] if SETTINGS["has_monitoring"] else [])]
        answers = await asyncio.gather(*(if_it_answers(part()) for part in parts))
        shown = {part.__name__: answer for part, answer in zip(parts, answers)}
        self.finish(await self.render_template("cluster.html", **shown))

    @web.authenticated
    async def post(self) -> None:
        monitoring.require_admin(self.current_user)
        for alert in await alerts():
            if alert["fingerprint"] == self.get_body_argument("silence", None):
                await monitoring.call("alertmanager", "api/v2/silences", "POST", self._silence_of(alert))
            if alert["fingerprint"] == self.get_body_argument("unsilence", None):
                for silence in alert["status"]["silencedBy"]:
                    await monitoring.call("alertmanager", f"api/v2/silence/{quote(silence)}", "DELETE")
        self.redirect("/hub/cluster#alerts")

    def _silence_of(self, alert: dict[str, Any]) -> dict[str, Any]:
        now = datetime.now(timezone.utc)
        return {
            "matchers": [{"name": name, "value": value, "isRegex": False} for name, value in alert["labels"].items()],
            "startsAt": now.isoformat(),
            "endsAt": (now + SILENCE).isoformat(),
            "createdBy": self.current_user.name,
            "comment": "Silenced in the portal.",
        }


HANDLERS = [("/cluster", ClusterPage)]
