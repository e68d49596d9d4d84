---
# Generated from the Rust types by `make generate`; do not edit.
DOCUMENTATION:
  module: node_volumes
  short_description: Format, mount and grow a node's data volumes
  description:
    - A volume is found by its id, never by device order. It is formatted only when it has no signature and its
      C(provenance) allows it; any other volume is mounted as it is, or refused. A volume that is no longer listed
      is unmounted, and its data stays.
  author: The Muster authors (!UNKNOWN)
  attributes:
    check_mode:
      description: Reports what would change.
      support: full
    diff_mode:
      description: Shows what changes.
      support: full
  options:
    volumes:
      description:
        - All of the node's data volumes.
      type: list
      elements: dict
      required: true
      suboptions:
        id:
          description:
            - The cloud's id, of which C(/dev/disk/by-id) shows at least 20 characters; or a device's path; or,
              for a plain folder, the mount point, which is then bound on itself.
          type: str
          required: true
        label:
          description:
            - The label of a new file system.
          type: str
          required: true
        mount_point:
          description:
            - Where it is mounted.
          type: str
          required: true
        filesystem:
          description:
            - 'What a blank volume is formatted with. Default: C(xfs).'
          type: str
          choices:
            - xfs
            - ext4
        mount_options:
          description:
            - Options for C(mount).
          type: list
          elements: str
          default: []
        provenance:
          description:
            - 'C(empty): it was made empty and has never been formatted, so it is blank even if it reads as noise,
              as an encrypted volume does. C(formatted): it is never formatted again. Default: it is blank if it
              reads as zeros.'
          type: str
          choices:
            - empty
            - formatted
    end_jobs:
      description:
        - End this node's jobs if a mount is to go or change. Otherwise that is refused while they run, and on control
          while any job does.
      type: bool
      default: false
EXAMPLES: |
  - name: Mount a scratch volume
    muster.hpc.node_volumes:
      volumes:
        - {id: 6f1e2a7c-03d4-4b5e-9c1a-7d2f8e3b4a50, label: scratch, mount_point: /scratch}
RETURN: {}
