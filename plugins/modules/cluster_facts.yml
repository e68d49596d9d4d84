---
# Generated from the Rust types by `make generate`; do not edit.
DOCUMENTATION:
  module: cluster_facts
  short_description: Validate the inventory, and find the cluster's nodes
  description:
    - It changes nothing in the cluster. It writes the environment's caches (the generated inventory file, C(known_hosts)
      and C(ssh_config)), in check mode too, since connecting needs them.
  author: The Muster authors (!UNKNOWN)
  attributes:
    check_mode:
      description: Reports what would change.
      support: full
    diff_mode:
      description: Shows what changes.
      support: full
  options:
    check_pool:
      description:
        - Also fail unless control can launch the pool's nodes.
      type: bool
      default: false
EXAMPLES: |
  - name: Find the nodes
    muster.hpc.cluster_facts:
    run_once: true
    delegate_to: localhost
    register: found
RETURN:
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
