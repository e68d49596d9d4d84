---
# Generated from the Rust types by `make generate`; do not edit.
DOCUMENTATION:
  module: node_system
  short_description: Prepare the distribution for the other roles
  description:
    - It keeps automatic updates away from what jobs run on. On Rocky Linux and AlmaLinux it also sets up repositories,
      SELinux and firewalld. It only adds. SELinux and firewalld are left off where they are off.
  author: The Muster authors (!UNKNOWN)
  attributes:
    check_mode:
      description: Reports what would change.
      support: full
    diff_mode:
      description: Shows what changes.
      support: full
  options:
    packages:
      description:
        - Packages that the rest needs.
      type: list
      elements: str
      default: []
    repositories:
      description:
        - The ids of the distribution's repositories to enable, where the node has them.
      type: list
      elements: str
      default: []
    streams:
      description:
        - Module streams to enable, each C(NAME:STREAM).
      type: list
      elements: str
      default: []
    booleans:
      description:
        - SELinux booleans to switch on.
      type: list
      elements: str
      default: []
    permissive:
      description:
        - SELinux domains whose denials are only logged.
      type: list
      elements: str
      default: []
    labelled_like:
      description:
        - Folders, each with the folder whose SELinux labels it is to have.
      type: dict
      default: {}
    trusted:
      description:
        - The addresses from which firewalld accepts everything.
      type: list
      elements: str
      default: []
    open:
      description:
        - firewalld's services to open to everybody.
      type: list
      elements: str
      default: []
    auth_profile:
      description:
        - The profile of authselect to choose.
      type: str
EXAMPLES: |
  - name: Let users log in with homes on NFS
    muster.hpc.node_system:
      booleans: [use_nfs_home_dirs]
RETURN: {}
