---
# Generated from the Rust types by `make generate`; do not edit.
DOCUMENTATION:
  module: nfs_exports
  short_description: Export volumes to the cluster's nodes, with root squashed
  description:
    - On control, it refuses to stop exporting a folder while any job runs. With nothing to export, it installs
      no server.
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
        - The mount points of the volumes that all C(clients) get.
      type: list
      elements: str
      required: true
    clients:
      description:
        - The nodes' addresses.
      type: list
      elements: str
      default: []
    trusted:
      description:
        - Those of them whose root is not squashed in C(folders).
      type: list
      elements: str
      default: []
    exports:
      description:
        - The volumes that only some nodes get.
      type: list
      elements: dict
      default: []
      suboptions:
        folder:
          description:
            - The volume's mount point.
          type: str
          required: true
        clients:
          description:
            - The addresses that may mount it.
          type: list
          elements: str
          required: true
        read_only:
          description:
            - They cannot write to it.
          type: bool
          default: false
    threads:
      description:
        - 'How many requests the server works on at once. Default: 32.'
      type: int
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
