---
# Generated from the Rust types by `make generate`; do not edit.
DOCUMENTATION:
  module: node_facts
  short_description: Wait for a node, and find the few facts that the roles need
  description:
    - It stands in for C(wait_for_connection) and C(setup), in one round trip. A node that does not answer in time
      fails the task.
  author: The Muster authors (!UNKNOWN)
  attributes:
    check_mode:
      description: Reports what would change.
      support: full
    diff_mode:
      description: Shows what changes.
      support: full
  options:
    wait:
      description:
        - How many seconds ssh is tried for.
      type: int
      default: 0
    problem:
      description:
        - Why the node cannot be reached. When it is set, the task fails with it at once.
      type: str
    first_boot:
      description:
        - The node boots for the first time, so cloud-init is waited for.
      type: bool
      default: false
    services:
      description:
        - The optional services that it is to run.
      type: list
      elements: str
      default: []
    existing:
      description:
        - Muster did not make the machine, so C(machine) is wanted too.
      type: bool
      default: false
    versions_of:
      description:
        - The packages whose versions are wanted.
      type: list
      elements: str
      default: []
EXAMPLES: |
  - name: Wait for a new node
    muster.hpc.node_facts:
      wait: 600
      first_boot: true
    register: muster_facts
RETURN:
  booting:
    description:
      - cloud-init is still running. The task goes on until it is false.
    type: bool
    returned: success
  family:
    description:
      - The key to the roles' data for this distribution.
    type: str
    returned: success
  python:
    description:
      - A Python of at least 3.9, once the role C(system) has run.
    type: str
    returned: success
  kernel:
    description:
      - The release of the kernel that runs.
    type: str
    returned: success
  container:
    description:
      - Whether the node is a container.
    type: bool
    returned: success
  has_agent:
    description:
      - Whether it has the service that launches and rebuilds nodes.
    type: bool
    returned: success
  services:
    description:
      - The optional services that it has.
    type: list
    elements: str
    returned: success
  unprepared:
    description:
      - It has a service that it is not to run, or lacks something that the role C(system) prepares.
    type: bool
    returned: success
  hardware:
    description:
      - Its C(sockets), C(cores_per_socket), C(threads_per_core) and C(memory_mib).
    type: dict
    returned: success
  versions:
    description:
      - The version of each of C(versions_of) that is installed.
    type: dict
    returned: success
  generation:
    description:
      - The generation that C(node_converge) last stored, or 0.
    type: int
    returned: success
  kept_manifest:
    description:
      - The digest of the manifest that it last kept, unless a later run has begun to change it.
    type: str
    returned: success
  has_ssh_penalties:
    description:
      - Whether its sshd refuses, for a while, an address whose logins have failed. OpenSSH does from 9.8 on.
    type: bool
    returned: success
  is_enrolled:
    description:
      - Whether it is enrolled in FreeIPA.
    type: bool
    returned: success
  nvswitch:
    description:
      - How it reaches the switches between its NVIDIA GPUs, if it has any.
    type: str
    returned: success
  machine:
    description:
      - What only an existing machine has to say.
    type: dict
    returned: success
