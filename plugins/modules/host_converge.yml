---
# Generated from the Rust types by `make generate`; do not edit.
DOCUMENTATION:
  module: host_converge
  short_description: Apply roles to a host that is no node of the cluster, over Ansible's own connection
  description:
    - That is the node that an image is built on, or any host for C(basic_users) and C(site_services). A node of
      the cluster is only noted, for the C(cluster_converge) that follows.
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
        - The roles.
      type: list
      elements: str
      default: []
    image:
      description:
        - In place of C(services), a step of building an image. It needs C(muster_facts).
      type: str
      choices:
        - prepare
        - install
        - seal
    uses_nfs:
      description:
        - With C(image), whether its nodes mount or serve NFS.
      type: bool
      default: false
EXAMPLES: |
  - name: Give a file server the cluster's users
    muster.hpc.host_converge:
      services: [basic_users]
    become: true
RETURN:
  is_node:
    description:
      - The host is a node of the cluster, and nothing was done.
    type: bool
    returned: success
