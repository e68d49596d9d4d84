"""Written by Muster. The form that starts a session, and the options of sbatch that follow from it."""

from __future__ import annotations

from typing import Any, NamedTuple

from privileged import SETTINGS
from slurm import seen_by


class Kind(NamedTuple):
    label: str
    noun: str
    first_page: str


KINDS = {
    "notebook": Kind("Notebook", "notebook", "/lab"),
    "terminal": Kind("Terminal", "terminal", "/terminals/1"),
    "desktop": Kind("Desktop", "desktop", "/desktop/"),
    **({"vscode": Kind("VS Code", "VS Code", "/vscode")} if SETTINGS["has_vscode"] else {}),
}
USUAL_HOURS = 2


class Refused(Exception):
    """Its text is for the user."""


def kind_of(choices: dict[str, Any]) -> str:
    return next((kind for kind in KINDS if kind == choices.get("kind")), "notebook")


def sbatch_options(choices: dict[str, Any]) -> list[str]:
    """The choices may also come through the API, and so be anything."""

    def amount(name: str, unit: int, usual: float | None) -> int | None:
        try:
            given = choices.get(name) or usual
            value = None if given is None else round(float(given) * unit)
        except (TypeError, ValueError, OverflowError):
            value = 0
        if value is not None and value < 1:
            raise Refused(f"Give a number above zero for {name}.")
        return value

    wanted = {
        "job-name": kind_of(choices),
        "partition": choices.get("partition"),
        "account": choices.get("account"),
        "cpus-per-task": amount("cores", 1, 1),
        "mem": amount("memory", 1024, None),
        "time": amount("hours", 60, USUAL_HOURS),
        "gpus": amount("gpus", 1, None),
    }
    fixed = ["--nodes=1", "--ntasks=1", "--no-requeue", "--output=/dev/null"]
    return [*fixed, *(f"--{name}={value}" for name, value in wanted.items() if value)]


async def offer(user: str, choices: dict[str, Any]) -> dict[str, Any]:
    """What the form shows. It has the user's last choices, or else ones that their limits allow."""
    seen = await seen_by(user, "accounts", "partitions")
    accounts, partitions = seen["accounts"] or [], seen["partitions"] or []
    defaults = [next((it for it in options if it["is_default"]), {}) for options in (accounts, partitions)]
    hours = min([USUAL_HOURS, *(it["most"]["hours"] for it in defaults if it and it["most"]["hours"])])
    usual = {"account": defaults[0].get("name"), "partition": defaults[1].get("name"), "cores": 1}
    return {
        "accounts": accounts,
        "partitions": partitions,
        "kinds": KINDS,
        "has_gpus": any(it["most"]["gpus"] for it in partitions),
        "chosen": usual | {"hours": f"{hours:.3g}"} | choices | {"kind": kind_of(choices)},
    }
