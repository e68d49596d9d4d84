---
# Generated from the Rust types by `make generate`; do not edit.
DOCUMENTATION:
  module: node_shares
  short_description: Mount the cluster's shared volumes, and a site's own shares
  description:
    - One that is no longer listed is unmounted; nothing in it is deleted. The others are not touched. A share is
      saved for the next boot only once it has mounted.
  author: The Muster authors (!UNKNOWN)
  attributes:
    check_mode:
      description: Reports what would change.
      support: full
    diff_mode:
      description: Shows what changes.
      support: full
  options:
    own:
      description:
        - The cluster's own, as C(muster_node.shares) has them.
      type: list
      elements: dict
      default: []
      suboptions:
        path:
          description:
            - The mount point.
          type: str
          required: true
        source:
          description:
            - A share, folder or device.
          type: str
        volume_id:
          description:
            - The id of a cloud volume, in place of C(source).
          type: str
        type:
          description:
            - The type of file system.
          type: str
          default: auto
        options:
          description:
            - Options for C(mount).
          type: list
          elements: str
          default: []
    of_cloud:
      description:
        - Those of C(cluster_shares), of which one may hold the homes.
      type: list
      elements: dict
      default: []
      suboptions:
        path:
          description:
            - The mount point.
          type: str
          required: true
        type:
          description:
            - The protocol.
          type: str
          default: nfs
          choices:
            - nfs
            - cephfs
            - lustre
        source:
          description:
            - C(SERVER:/PATH); for CephFS, the monitors joined by commas; for Lustre, C(MGS@NET:/NAME).
          type: str
          required: true
        options:
          description:
            - More options for C(mount). It has C(nodev) and C(nosuid) unless they say otherwise.
          type: list
          elements: str
          default: []
        user:
          description:
            - For CephFS, the client's name without C(client.).
          type: str
        key:
          description:
            - Its key.
          type: str
    shares:
      description:
        - Existing shares.
      type: list
      elements: dict
      default: []
      suboptions:
        path:
          description:
            - The mount point.
          type: str
          required: true
        type:
          description:
            - The protocol.
          type: str
          default: nfs
          choices:
            - nfs
            - cephfs
            - lustre
        source:
          description:
            - C(SERVER:/PATH); for CephFS, the monitors joined by commas; for Lustre, C(MGS@NET:/NAME).
          type: str
          required: true
        options:
          description:
            - More options for C(mount). It has C(nodev) and C(nosuid) unless they say otherwise.
          type: list
          elements: str
          default: []
        user:
          description:
            - For CephFS, the client's name without C(client.).
          type: str
        key:
          description:
            - Its key.
          type: str
    packages:
      description:
        - The client's packages, by type of share.
      type: dict
      default: {}
    is_server:
      description:
        - This is the file server, which lets every user write in the cluster's own C(/scratch).
      type: bool
      default: false
    runs_jobs:
      description:
        - Keep the jobs' C(/tmp) on the flavor's ephemeral disk, where there is one.
      type: bool
      default: false
    scratch:
      description:
        - The disks that are formatted for the jobs' C(/tmp).
      type: dict
      default:
        ephemeral_disks: false
        volume_id: null
      suboptions:
        ephemeral_disks:
          description:
            - All unused disks that the cloud says are ephemeral.
          type: bool
          default: false
        volume_id:
          description:
            - In their place, a volume that was made for this.
          type: str
    end_jobs:
      description:
        - End this node's jobs if a share is to go or change. Otherwise that is refused while they run.
      type: bool
      default: false
EXAMPLES: |
  - name: Mount a site's software
    muster.hpc.node_shares:
      own: "{{ muster_node.shares }}"
      shares:
        - {path: /apps, source: "files.example.org:/apps", options: [ro]}
      packages: {nfs: [nfs-common]}
RETURN: {}
