---
# Generated from the Rust types by `make generate`; do not edit.
DOCUMENTATION:
  module: cluster_converge
  short_description: Make what runs on the nodes what the inventory says
  description:
    - It checks every variable, reaches the nodes, compiles a manifest for each, and shows one plan. It asks when
      that has a harmful change, takes the lease on control, and applies the plan. In check mode it stops after
      the plan.
    - The role C(converge) runs it, on the deploy host. The C(local) provider needs C(become).
  author: The Muster authors (!UNKNOWN)
  attributes:
    check_mode:
      description: Reports what would change.
      support: full
    diff_mode:
      description: Shows what changes.
      support: full
  options:
    services:
      description:
        - 'The roles to apply to the hosts that C(host_converge) has noted. Default: those that the run''s tags
          choose, on all nodes.'
      type: list
      elements: str
    host:
      description:
        - With C(services), the host whose outcome is returned.
      type: str
    from:
      description:
        - Go on after this pause of the same run.
      type: str
      choices:
        - pre_hook
        - enrolment
        - post_hook
    until:
      description:
        - Stop at this pause, and keep the lease.
      type: str
      choices:
        - pre_hook
        - enrolment
        - post_hook
EXAMPLES: |
  - name: Configure the cluster
    muster.hpc.cluster_converge:
    run_once: true
    delegate_to: localhost
    become: true
RETURN:
  plan:
    description:
      - 'The plan that was shown: the C(changes) and what is C(unknown) on each of its C(nodes), and those of the
        C(cluster).'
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
  facts:
    description:
      - With C(host), its facts.
    type: dict
    returned: success
