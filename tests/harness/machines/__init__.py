"""Real nodes for the servers of a cloud's stand-in: the test cloud's containers, without its OpenStack."""

from harness.machines.cluster import MachineCluster
from harness.machines.fleet import Machine, Machines

__all__ = ["Machine", "MachineCluster", "Machines"]
