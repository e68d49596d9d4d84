"""A cluster in the test cloud."""

import re

import yaml

from harness.cluster import Cluster

MARK = re.compile(r"muster1:[^/]+/(?P<name>[^/]+)/[^/]+/(?P<role>\S+)")


class CloudCluster(Cluster):
    """On `image-a` its servers boot nothing, which is all that a plan needs."""

    def __init__(self, parent, project, proxy=None, compute=("cpu-0",), **variables):
        defaults = {"cluster_cloud": "test", "node_image_name": "image-a", "node_flavor_name": "small"}
        super().__init__(parent, compute, **{"cluster_provider": "openstack", **defaults, **variables})
        self.project, self.prefix = project, project.cloud.prefix
        self.clouds_file = self.folder.parent / f"{self.name}-clouds.yaml"
        self.sign_in_with(proxy.auth(project) if proxy else project.auth)
        self.environment = {name: it for name, it in self.environment.items() if not name.lower().endswith("_proxy")}
        self.environment["OS_CLIENT_CONFIG_FILE"] = str(self.clouds_file)
        self.login_vars = self.inventory["login"]["vars"] = {"node_public": True}

    def sign_in_with(self, entry):
        self.clouds_file.write_text(yaml.safe_dump({"clouds": {"test": entry}}))

    def converge(self, *options, **variables):
        """Applies a plan, and checks that it left nothing to do."""
        run = self.provision(*options, **variables)
        again = self.provision()
        assert not again.changed, again.output
        return run

    def owned(self, kind):
        """The cluster's resources of one kind, by the role in their marks."""
        found = {}
        for resource in self.project.list(kind):
            text = resource["metadata"].get("muster_mark") if "metadata" in resource else resource["description"]
            if (mark := MARK.match(text or "")) and mark["name"] == self.name:
                assert mark["role"] not in found, f"{mark['role']} is there twice"
                found[mark["role"]] = resource
        return found

    def running(self, hosts):
        servers = self.owned("servers")
        return [host for host in hosts if f"server:{host}" in servers]

    def resources(self):
        return {kind: len(found) for kind, found in in_use(self.project).items()}

    def server(self, host):
        return self.owned("servers")[f"server:{host}"]

    def volume(self, label, host=""):
        return self.owned("volumes")[f"volume:{host}:{label}"]

    def share(self, label):
        return self.owned("shares")[f"share:{label}"]

    def admitted(self, share):
        """The clients of a share's rules, which are all in force."""
        rules = self.project.access_rules(share["id"])
        assert all(rule["state"] == "active" for rule in rules), rules
        return {rule["access_to"] for rule in rules}

    def addresses_on(self, network):
        found = id_of(self.project, "network", "networks", network)
        return {it["fixed_ips"][0]["ip_address"] for it in self.owned("ports").values() if it["network_id"] == found}

    def outside_addresses(self):
        """What the nodes' connections come from beyond the cluster's router."""
        gateway = self.owned("routers")["router"]["external_gateway_info"]["external_fixed_ips"][0]["ip_address"]
        return {gateway, *(it["floating_ip_address"] for it in self.owned("floatingips").values())}

    def ports(self, host):
        return [port for role, port in sorted(self.owned("ports").items()) if role.split(":")[1] == host]

    def address(self, host):
        return self.ports(host)[0]["fixed_ips"][0]["ip_address"]

    def host_key(self, host):
        return self.on(host, "ssh-keyscan -q -t ed25519 localhost").split(" ", 1)[1]


def new_network(project, name, *cidrs):
    network = project.create("networks", name=name)["id"]
    for number, cidr in enumerate(cidrs):
        project.create("subnets", name=f"{name}-{number}", network_id=network, cidr=cidr, ip_version=4)
    return network


def id_of(project, service, kind, name):
    (found,) = (it["id"] for it in project.call(service, "GET", f"/{kind}")[kind] if it["name"] == name)
    return found


def writes(proxy):
    """The requests that could change the project, the claim's among them."""
    return [it for it in proxy.requests if it.method != "GET" and it.service != "identity"]


def in_use(project):
    """What the project holds. Neutron makes the default security group whenever it is first asked."""
    project.list("security_groups")
    return project.resources()
