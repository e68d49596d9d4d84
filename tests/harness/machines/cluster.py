"""A cluster on a commercial cloud's stand-in, whose servers boot."""

from harness.commercial import Commercial


class MachineCluster(Commercial):
    """The deploy host reaches only public addresses, so its login node has one."""

    def __init__(self, parent, provider, machines, environment, compute=("cpu-0",), **variables):
        image = variables.pop("node_image_name", "debian-13")
        super().__init__(parent, provider, compute, **variables)
        self.vars["node_image_name"] = image
        (self.tools / "ssh").unlink()
        self.machines, self.prefix = machines, machines.prefix
        self.environment = {name: it for name, it in self.environment.items() if not name.lower().endswith("_proxy")}
        self.environment |= {"ANSIBLE_SSH_CONTROL_PATH_DIR": machines.sockets, **environment}
        self.login_vars = self.inventory["login"]["vars"] = {"node_public": True}
