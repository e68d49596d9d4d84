"""Written by Muster. The settings of each user's Jupyter server."""

import contextlib
import os
import sys
from pathlib import Path

from traitlets.config import get_config

c = get_config()
# For how many seconds the hub's word on a cookie or token is good. It is 300 by default, and 0 means for ever.
c.HubOAuth.cache_max_age = 1
c.ServerApp.tornado_settings = {"xsrf_cookie_kwargs": {"secure": True}}
# It would start Node.js whenever the page is opened.
c.ServerApp.tornado_settings["page_config_data"] = {"buildAvailable": False, "buildCheck": False}

# Open OnDemand's jobs have no such variable.
if "MUSTER_SESSION" in os.environ:
    sys.path.append(f"{sys.prefix}/share/muster")
    c.ServerApp.jpserver_extensions.update({"muster_session": True})
    c.TerminalsExtensionApp.terminal_manager_class = "muster_session.Terminals"
    c.ServerApp.log_level = "WARN"
    if os.environ["MUSTER_PLAIN"]:
        c.ServerApp.terminado_settings = {"shell_command": ["bash", "--rcfile", "/etc/profile"]}

if os.environ.get("MUSTER_SESSION") == "vscode":
    settings = Path.home() / ".local/share/code-server/User/settings.json"
    # A third of the first page would offer a chat that needs an account elsewhere.
    with contextlib.suppress(OSError):
        settings.parent.mkdir(parents=True, exist_ok=True)
        with settings.open("x") as first:
            first.write('{"chat.disableAIFeatures": true, "workbench.secondarySideBar.defaultVisibility": "hidden"}\n')
    # Only its user can open the socket, and Jupyter has checked who asks.
    command = ["/opt/muster/vscode/bin/code-server", "--auth=none", "--socket={unix_socket}"]
    command += ["--disable-telemetry", "--disable-update-check", "--disable-getting-started-override"]
    c.ServerProxy.servers = {
        "code-server": {"command": command, "unix_socket": True, "timeout": 120, "launcher_entry": {"enabled": False}}
    }
