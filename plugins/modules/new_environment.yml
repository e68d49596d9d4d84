---
# Generated from the Rust types by `make generate`; do not edit.
DOCUMENTATION:
  module: new_environment
  short_description: Write a new environment with a commented inventory
  description:
    - It gets a random C(cluster_id), your public keys from C(~/.ssh), and an C(ansible.cfg). An inventory that
      exists is never overwritten.
  author: The Muster authors (!UNKNOWN)
  attributes:
    check_mode:
      description: Reports what would change.
      support: full
    diff_mode:
      description: Shows what changes.
      support: full
  options:
    path:
      description:
        - The environment's folder. Its name becomes the cluster's.
      type: str
      required: true
    provider:
      description:
        - Where the nodes will run.
      type: str
      default: openstack
      choices:
        - openstack
        - local
        - aws
        - gcp
        - azure
        - none
EXAMPLES: |
  - name: Start an environment
    muster.hpc.new_environment:
      path: environments/production
      provider: openstack
RETURN:
  inventory:
    description:
      - The inventory's folder, for C(-i).
    type: str
    returned: success
