"""Written by Muster. Makes a user's server behave as a session of the portal.

Its pages show the time that is left, notice its end and outlast the hub, and its job ends when its user leaves.
"""

from __future__ import annotations

import asyncio
import contextlib
import os
import re
import signal
import tempfile
import time
from pathlib import Path
from typing import Any
from urllib.parse import quote

from jupyter_server.base.handlers import APIHandler, JupyterHandler
from jupyter_server_terminals.terminalmanager import TerminalManager
from tornado import web

# Not /files/ or /proxy/, where the pages are the user's own.
OWN_PAGES = r"(lab|tree|notebooks|edit|consoles|terminals|desktop|vscode)(/|$)"
# A page hears of the server's end at once, since its request is held open.
HOLD_SECONDS = 25
ASK_SLURM_SECONDS = 60
FAILED = b"This page failed, and tries again by itself. The portal may be restarting; ~/.portal.log has the cause.\n"
# The terminal or desktop with which the session began has ended. vncserver.py sends it too.
HAS_LEFT = signal.SIGUSR2


class Terminals(TerminalManager):
    def on_eof(self, terminal: Any) -> None:
        super().on_eof(terminal)
        if os.environ["MUSTER_SESSION"] == "terminal":
            os.kill(os.getpid(), HAS_LEFT)


class Status(APIHandler):
    end: int | None = None
    asked = 0.0

    @web.authenticated
    async def get(self) -> None:
        if self.get_argument("hold", ""):
            await asyncio.sleep(HOLD_SECONDS)
        if time.time() - Status.asked > ASK_SLURM_SECONDS:
            Status.asked = time.time()
            Status.end = await end_of_job() or Status.end
        is_full = "MUSTER_HOME_IS_FULL" in os.environ and not await asyncio.to_thread(home_has_room)
        self.finish({"seconds_left": Status.end and Status.end - time.time(), "home_is_full": is_full})


class VsCode(JupyterHandler):
    @web.authenticated
    def get(self) -> None:
        self.finish(Path(__file__).with_name("vscode.html").read_text().replace("HOME", quote(str(Path.home()))))


async def end_of_job() -> int | None:
    """An admin may have moved it."""
    ask = ["squeue", "--noheader", f"--jobs={os.environ['SLURM_JOB_ID']}", "--format=%e"]
    variables = {name: value for name, value in os.environ.items() if not name.startswith("SQUEUE_")}
    process = await asyncio.create_subprocess_exec(
        *ask, stdout=asyncio.subprocess.PIPE, env=variables | {"SLURM_TIME_FORMAT": "%s"}
    )
    printed = (await process.communicate())[0].strip()
    return int(printed) if printed.isdigit() else None


def home_has_room() -> bool:
    with contextlib.suppress(OSError), tempfile.TemporaryFile(dir=Path.home(), buffering=0) as probe:
        written = probe.write(bytes(2**18))
        os.fsync(probe.fileno())
        return written == 2**18
    return False


def is_own_page(request: Any, base_url: str) -> bool:
    return request.method == "GET" and bool(re.match(re.escape(base_url) + OWN_PAGES, request.path))


def adding_the_bar(base_url: str) -> type[web.OutputTransform]:
    script = f'<script data-base="{base_url}">{Path(__file__).with_name("bar.js").read_text()}</script>'.encode()

    class AddBar(web.OutputTransform):
        def __init__(self, request: Any) -> None:
            self.is_own_page = is_own_page(request, base_url)

        def transform_first_chunk(self, status: int, headers: Any, chunk: bytes, finishing: bool) -> Any:
            if self.is_own_page and finishing and status == 200 and "text/html" in headers.get("Content-Type", ""):
                chunk += script
                headers["Content-Length"] = str(len(chunk))
            return status, headers, chunk

    return AddBar


def trying_again(base_url: str) -> type[web.OutputTransform]:
    """Jupyter asks the hub who sent each request, and has only an error for its user while the hub is away."""

    class TryAgain(web.OutputTransform):
        def __init__(self, request: Any) -> None:
            self.refresh = "5" if is_own_page(request, base_url) else None
            # The code in this address serves only once.
            if request.path == f"{base_url}oauth_callback":
                self.refresh = f"5; url={base_url}"

        def transform_first_chunk(self, status: int, headers: Any, chunk: bytes, finishing: bool) -> Any:
            if self.refresh and finishing and status >= 500:
                chunk = FAILED
                headers.update(
                    {"Refresh": self.refresh, "Content-Type": "text/plain", "Content-Length": str(len(chunk))}
                )
            return status, headers, chunk

    return TryAgain


def _load_jupyter_server_extension(server: Any) -> None:
    app = server.web_app
    base = re.escape(server.base_url)
    app.add_handlers(".*", [(f"{base}api/session-status", Status), (f"{base}vscode", VsCode)])
    app.add_transform(adding_the_bar(server.base_url))
    app.add_transform(trying_again(server.base_url))

    def leave() -> None:
        """Not while a notebook or another terminal is open, in which something may still compute."""
        if not server.kernel_manager.list_kernel_ids() and not app.settings["terminal_manager"].terminals:
            os.kill(os.getpid(), signal.SIGTERM)

    signal.signal(HAS_LEFT, lambda *_: server.io_loop.asyncio_loop.call_soon_threadsafe(leave))


def _jupyter_server_extension_points() -> list[dict[str, str]]:
    return [{"module": __name__}]
