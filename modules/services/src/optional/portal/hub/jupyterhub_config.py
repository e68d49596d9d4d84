"""Written by Muster. What differs between clusters is in settings.json."""

from login_page import first_page
from monitoring import has_grafana
from privileged import FOLDER, SETTINGS
from routing import PatientProxy
from signing_in import ClusterAuthenticator
from spawning import SlurmSpawner
from traitlets.config import get_config

c = get_config()
c.JupyterHub.bind_url = f"http://{SETTINGS['address']}:8000"
c.JupyterHub.hub_bind_url = f"http://{SETTINGS['address']}:8081"
# A proxy that has just started would answer 404 until the hub has told it its routes.
c.ConfigurableHTTPProxy.command = ["configurable-http-proxy", f"--default-target={c.JupyterHub.hub_bind_url}"]
c.JupyterHub.authenticator_class = ClusterAuthenticator
c.JupyterHub.default_url = first_page
c.JupyterHub.proxy_class = PatientProxy
c.JupyterHub.spawner_class = SlurmSpawner
# Jobs outlive the hub, which finds them again.
c.JupyterHub.cleanup_servers = False
# A job may wait in the queue, and a whole class starts at once.
c.JupyterHub.concurrent_spawn_limit = 0
c.JupyterHub.cookie_max_age_days = 1
# It would wait for the jobs that are still in the queue.
c.JupyterHub.init_spawners_timeout = 2
c.JupyterHub.template_paths = [str(FOLDER / "templates")]
c.JupyterHub.template_vars = {
    "cluster_name": SETTINGS["cluster_name"],
    "sso_label": SETTINGS["oidc"] and SETTINGS["oidc"]["label"],
    "directory": SETTINGS["directory"],
    "has_mfa": SETTINGS["has_mfa"],
    "admins": SETTINGS["admins"],
    "has_grafana": lambda _: has_grafana(),
}
# The hub sees plain HTTP from its proxy, and so would not mark its cookies by itself.
c.JupyterHub.tornado_settings = {"slow_spawn_timeout": 1, "cookie_options": {"secure": True}}
if SETTINGS["users_domain"]:
    c.JupyterHub.subdomain_host = f"https://{SETTINGS['users_domain']}"
    # A user's page could otherwise set the hub's cookies from its subdomain.
    c.JupyterHub.cookie_host_prefix_enabled = True
