---
# Generated from the Rust types by `make generate`; do not edit.
DOCUMENTATION:
  module: slurm_nodes
  short_description: Return configured nodes to service, and wait until Slurm can use them
  description:
    - It runs on control. It ends the drains that C(cluster_provision) and C(rebuild) began, and those that Slurm
      set on a machine that has gone. Any other stays, with a warning.
  author: The Muster authors (!UNKNOWN)
  attributes:
    check_mode:
      description: Reports what would change.
      support: full
    diff_mode:
      description: Shows what changes.
      support: full
  options:
    hosts:
      description:
        - The hosts that have just been configured. Those that are no compute nodes are ignored.
      type: list
      elements: str
      required: true
    pool:
      description:
        - The pool's hosts, which return too, and are not waited for.
      type: list
      elements: str
      default: []
    new:
      description:
        - The hosts that have a new system.
      type: list
      elements: str
      default: []
    control_acts:
      description:
        - Whether control rebuilds nodes. If not, those that wait for it return.
      type: bool
      default: false
    with_control:
      description:
        - Whether control is among them, so that the nodes that were drained for its sake return too.
      type: bool
      default: false
    timeout:
      description:
        - How many seconds the nodes have to register.
      type: int
      default: 120
EXAMPLES: |
  - name: Return the nodes to service
    muster.hpc.slurm_nodes:
      hosts: "{{ ansible_play_hosts }}"
    run_once: true
    delegate_to: "{{ muster_cluster.control }}"
    register: slurm_service
RETURN:
  not_ready:
    description:
      - The hosts that Slurm cannot use, each with its state.
    type: dict
    returned: success
