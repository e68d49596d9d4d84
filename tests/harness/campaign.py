"""Strikes a run at one request, and checks that the next run converges with no duplicate, orphan or lost data."""

import re

from harness.cloud_cluster import CloudCluster, in_use, new_network
from harness.cluster import kill_tree, wait_for
from harness.proxy import Proxy

ID = re.compile(r"[0-9a-f]{8}-[0-9a-f-]{27}|[0-9a-f]{32}")
FAULTS = ["kill before", "kill after", "drop the reply", "refuse"]
PHASES = ["create", "edit", "remove"]


def kind_of(request):
    """The same for the same request of another run."""
    action = next(iter(request.json())) if request.path.endswith("/action") else ""
    subject = "claim" if b"/claim " in request.body else action
    return f"{request.service} {request.method} {ID.sub('ID', request.path)} {subject}".strip()


class Life:
    """A cluster that is created, edited in every way at once, and removed. Each phase may be struck once."""

    def __init__(self, cloud, folder):
        cloud.start_shares()
        self.project, self.proxy, self.folder = cloud.new_project(), Proxy(cloud), folder

    def __enter__(self):
        self.proxy.__enter__()
        new_network(self.project, "storage", "10.9.0.0/24")
        self.anothers = self.project.new_share("anothers", "CEPHFS")
        self.found = in_use(self.project)
        self.cluster = CloudCluster(self.folder, self.project, self.proxy, compute=["cpu-0"])
        self.cluster.compute["cpu-0"] = {
            "node_root_volume": {"size": 1},
            "node_scratch_volume": {"size": 1},
            "node_volumes": [{"label": "data", "size": 1}],
        }
        self.cluster.login_vars |= {
            "node_volumes": [{"label": "old", "size": 1}],
            "node_interfaces": [{}, {"network_name": "storage"}],
        }
        self.files = {"label": "files", "size": 1, "access_to": ["storage"]}
        self.cluster.vars["cluster_shares"] = [self.files, {"label": "lent", "existing": "anothers"}]
        return self

    def __exit__(self, *error):
        self.proxy.__exit__(*error)
        self.project.purge()

    def create(self, strike=None):
        seen = self._run(strike)
        self._check(["control-0", "cpu-0", "login-0"], ports=4, groups=2, with_servers=2)
        assert len(self.cluster.admitted(self.anothers)) == 1
        return seen

    def edit(self, strike=None):
        cluster = self.cluster
        volumes = {role: it["id"] for role, it in cluster.owned("volumes").items() if role.startswith("volume:")}
        del cluster.compute["cpu-0"]
        cluster.compute["cpu-1"] = {"node_volumes": [{"label": "data", "existing": f"{cluster.name}-cpu-0-data"}]}
        cluster.inventory["control"]["vars"] = {
            "node_flavor_name": "medium",
            "node_metadata": {"rack": "a"},
            "node_interfaces": [{"security_groups": ["web"]}, {"network_name": "storage"}],
        }
        cluster.login_vars |= {"node_volumes": [], "node_interfaces": [{"fixed_ip": {"ip_address": "10.20.3.253"}}]}
        web = {"name": "web", "rules": [{"protocol": "tcp", "port": 80}]}
        cluster.vars |= {"home_volume_size": 2, "cluster_security_groups": [web]}
        cluster.vars["cluster_shares"] = [self.files | {"size": 2}]
        seen = self._run(strike)
        self._check(["control-0", "cpu-1", "login-0"], ports=4, groups=3, with_servers=0)
        assert (cluster.share("files")["size"], cluster.admitted(self.anothers)) == (2, set())
        assert {role: it["id"] for role, it in cluster.owned("volumes").items()} == volumes
        assert cluster.volume("data", "cpu-0")["attachments"][0]["server_id"] == cluster.server("cpu-1")["id"]
        assert (cluster.volume("home")["size"], cluster.volume("old", "login-0")["status"]) == (2, "available")
        assert (cluster.server("control-0")["flavor"]["vcpus"], cluster.address("login-0")) == (2, "10.20.3.253")
        return seen

    def remove(self, strike=None):
        self.cluster.compute["cpu-1"] = {}
        self.cluster.vars |= {"cluster_state": "absent", "cluster_delete_volumes": "all"}
        seen = self._run(strike)
        left = in_use(self.project)
        assert left == self.found, {kind: (self.found[kind], it) for kind, it in left.items() if it != self.found[kind]}
        return seen

    def _run(self, strike):
        """Returns the kinds of request seen.

        `strike` is a fault, a kind of request and how many of that kind pass first; or a function that gives the
        proxy a rule which one run must outlast.
        """
        cluster, proxy = self.cluster, self.proxy
        proxy.clear()
        rule = strike(proxy) if callable(strike) else strike and self._rule(*strike, kill=lambda _: kill_tree(run.pid))
        run = cluster.start(cluster.command("provision.yml", cluster_auto_approve=True))
        output = run.communicate(timeout=900)[0]
        seen = [kind_of(it) for it in proxy.requests]
        denials = [it.body for it in proxy.requests if it.forwarded and b"deny_access" in it.body]
        assert len(denials) == len(set(denials)), f"Manila was asked twice to end a rule: {denials}"
        self.struck = bool(rule and rule.hits)
        if not self.struck or callable(strike) or strike[0] == "drop the reply":
            assert run.returncode == 0, output
            proxy.clear()
        else:
            wait_for(lambda: all(it.status or not it.forwarded for it in proxy.requests))
            proxy.clear()
            cluster.provision()
        again = cluster.provision()
        assert not again.changed, output + again.output
        return seen

    def _rule(self, fault, kind, skip, kill):
        rule = self.proxy.where(lambda request: kind_of(request) == kind, skip=skip)
        return {
            "kill before": lambda: rule.before(kill).reset(),
            "kill after": lambda: rule.after(kill),
            "drop the reply": rule.drop_reply,
            "refuse": lambda: rule.answer(403),
        }[fault]()

    def _check(self, hosts, ports, groups, with_servers):
        """Beside what it found, the project holds just this."""
        cluster, now = self.cluster, in_use(self.project)
        counts = {kind: len(now[kind]) - len(self.found[kind]) for kind in now if kind != "security_group_rules"}
        expected = {"servers": 3, "floatingips": 1, "routers": 1, "subnets": 1, "networks": 1}
        # One port is the router's.
        expected |= {"ports": ports + 1, "security_groups": groups, "volumes": 4 + with_servers, "shares": 1}
        assert {kind: count for kind, count in counts.items() if count} == expected
        for host in hosts:
            server = cluster.server(host)
            assert server["status"] == "ACTIVE"
            assert {port["device_id"] for port in cluster.ports(host)} == {server["id"]}
        assert cluster.owned("floatingips")["address:login-0"]["port_id"] == cluster.ports("login-0")[0]["id"]
        assert [cluster.volume(label)["status"] for label in ("state", "home")] == ["in-use"] * 2
        assert cluster.admitted(cluster.share("files")) == cluster.addresses_on("storage")
