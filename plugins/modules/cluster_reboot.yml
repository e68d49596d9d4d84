---
# Generated from the Rust types by `make generate`; do not edit.
DOCUMENTATION:
  module: cluster_reboot
  short_description: Reboot nodes once their jobs have ended
  description:
    - It shows a plan and asks, as C(cluster_provision) does. It drains the nodes, waits for their jobs, and returns
      when each has booted. C(site.yml) then returns them to service, unless C(resume) does.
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
        - The hosts to reboot.
      type: list
      elements: str
      default: []
    all:
      description:
        - Also reboot all hosts that C(--limit) leaves, but for pool nodes.
      type: bool
      default: false
    reason:
      description:
        - Why. Users see it in Slurm while the nodes are drained.
      type: str
    resume:
      description:
        - Return the nodes to service, each once it passes its health check.
      type: bool
      default: false
    batch_size:
      description:
        - How many reboot at once. Control and the login node that is the way in go last and alone.
      type: int
      default: 10
EXAMPLES: |
  - name: Reboot the GPU nodes
    muster.hpc.cluster_reboot:
      hosts: "{{ groups.gpu }}"
    run_once: true
    delegate_to: localhost
    become: true
RETURN:
  plan:
    description:
      - The plan that was shown, with its C(changes), C(kept) volumes, C(outdated) nodes and C(warnings).
    type: dict
    returned: success
  nodes:
    description:
      - 'Each host''s variables: its connection, C(instance_id), C(node_fqdn), C(node_addresses) and C(muster_node).'
    type: dict
    returned: success
  cluster:
    description:
      - The cluster-wide values that roles read as C(muster_cluster).
    type: dict
    returned: success
  inventory_changed:
    description:
      - Whether the generated inventory file changed, so that Ansible has to read it again.
    type: bool
    returned: success
