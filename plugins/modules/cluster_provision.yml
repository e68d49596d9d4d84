---
# Generated from the Rust types by `make generate`; do not edit.
DOCUMENTATION:
  module: cluster_provision
  short_description: Make the cluster's servers, volumes, networks, security groups and DNS records what the inventory
    says
  description:
    - It reads the whole inventory, shows a plan, asks, and applies that plan. In check mode it stops after the
      plan. With C(--limit) it changes only those hosts and removes nothing.
    - Run it once, on the deploy host. The C(local) provider needs C(become), and uses it only to apply.
  author: The Muster authors (!UNKNOWN)
  attributes:
    check_mode:
      description: Reports what would change.
      support: full
    diff_mode:
      description: Shows what changes.
      support: full
  options: {}
EXAMPLES: |
  - name: Provision the cluster
    muster.hpc.cluster_provision:
    run_once: true
    delegate_to: localhost
    become: true
    register: provisioned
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
