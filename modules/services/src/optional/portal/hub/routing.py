"""Written by Muster. The hub's way to its proxy."""

from __future__ import annotations

import asyncio
from typing import Any

from jupyterhub.proxy import ConfigurableHTTPProxy


class PatientProxy(ConfigurableHTTPProxy):
    async def add_route(self, routespec: str, target: str, data: dict[str, Any]) -> None:
        """After half a minute the hub would end the user's job, although the proxy is only busy or restarting."""
        while True:
            try:
                return await super().add_route(routespec, target, data)
            except (TimeoutError, OSError) as error:
                self.log.warning("The route %s is tried again: %s", routespec, error)
                await asyncio.sleep(1)
