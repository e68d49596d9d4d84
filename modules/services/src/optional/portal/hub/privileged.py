"""Written by Muster. The hub is not root, and asks one small program that is."""

from __future__ import annotations

import asyncio
import json
from pathlib import Path
from typing import Any

FOLDER = Path(__file__).parent
SETTINGS = json.loads((FOLDER / "settings.json").read_text())


async def run(*command: str, stdin: str = "") -> str:
    pipe = asyncio.subprocess.PIPE
    process = await asyncio.create_subprocess_exec(*command, stdin=pipe, stdout=pipe, stderr=pipe)
    printed, complaint = await process.communicate(stdin.encode())
    if process.returncode:
        raise RuntimeError(complaint.decode(errors="replace").strip())
    return printed.decode(errors="replace").strip()


async def as_root(action: str, **details: Any) -> str:
    request = json.dumps({"action": action, **details})
    return await run("sudo", "--non-interactive", "/usr/local/libexec/muster-portal", stdin=request)
