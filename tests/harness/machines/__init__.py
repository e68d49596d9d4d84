"""Real nodes for the servers of a cloud's stand-in: the test cloud's containers, without its OpenStack."""

from harness.machines.cluster import MachineCluster
from harness.machines.fleet import Machine, Machines
from harness.machines.killer import Killer

__all__ = ["Killer", "Machine", "MachineCluster", "Machines"]
