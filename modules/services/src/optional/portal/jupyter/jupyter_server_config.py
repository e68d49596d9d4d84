"""Written by Muster. The settings of each user's Jupyter server."""

from traitlets.config import get_config

c = get_config()
# For how many seconds the hub's word on a cookie or token is good. It is 300 by default, and 0 means for ever.
c.HubOAuth.cache_max_age = 1
c.ServerApp.tornado_settings = {"xsrf_cookie_kwargs": {"secure": True}}
