---
# Generated from the Rust types by `make generate`; do not edit.
DOCUMENTATION:
  module: nfs_exports
  short_description: Export the cluster's shared volumes to its nodes, with root squashed
  description:
    - It runs on control. It refuses to stop exporting a folder while any job runs.
  author: The Muster authors (!UNKNOWN)
  attributes:
    check_mode:
      description: Reports what would change.
      support: full
    diff_mode:
      description: Shows what changes.
      support: full
  options:
    folders:
      description:
        - The volumes' mount points.
      type: list
      elements: str
      required: true
    clients:
      description:
        - The nodes' addresses.
      type: list
      elements: str
      default: []
    packages:
      description:
        - The server's packages.
      type: list
      elements: str
      default: []
    end_jobs:
      description:
        - Stop exporting a folder although jobs run.
      type: bool
      default: false
EXAMPLES: |
  - name: Export the homes
    muster.hpc.nfs_exports:
      folders: [/exports/home]
      clients: [10.0.0.3, 10.0.0.4]
      packages: [nfs-kernel-server]
RETURN: {}
