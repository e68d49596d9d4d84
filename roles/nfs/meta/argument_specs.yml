---
# Generated from the Rust types by `make generate`; do not edit.
argument_specs:
  main:
    short_description: The shared volumes, and a site's own shares
    description:
      - The file server exports C(home), and C(project) and C(scratch) where there are such volumes, to the cluster's
        nodes alone, with root squashed on all but control.
    options:
      nfs_shares:
        description:
          - Existing NFS, CephFS and Lustre shares to mount.
        type: raw
      local_scratch:
        description:
          - Format a compute node's unused ephemeral disks as one file system for its jobs' C(/tmp).
        type: bool
        default: true
