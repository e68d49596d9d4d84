---
# Generated from the Rust types by `make generate`; do not edit.
DOCUMENTATION:
  module: node_quotas
  short_description: Set the quotas of the homes and of the projects' folders
  description:
    - It runs where their volumes are, which must have XFS. C(/etc/fstab) must mount the homes with C(usrquota),
      and the projects with C(prjquota). A volume that is mounted without is mounted anew, which no job may be using.
  author: The Muster authors (!UNKNOWN)
  attributes:
    check_mode:
      description: Reports what would change.
      support: full
    diff_mode:
      description: Shows what changes.
      support: full
  options:
    homes:
      description:
        - Where the homes' volume is mounted.
      type: str
    default:
      description:
        - In GB, for every user who is not in C(users).
      type: int
    users:
      description:
        - In GB, by uid. 0 is no limit.
      type: dict
      default: {}
    project_folders:
      description:
        - Where the projects' volume is mounted.
      type: str
    projects:
      description:
        - In GB, by the name of the group and its folder.
      type: dict
      default: {}
    end_jobs:
      description:
        - Go on although jobs may end.
      type: bool
      default: false
EXAMPLES: |
  - name: Give each home 50 GB, and one of them more
    muster.hpc.node_quotas:
      homes: /exports/home
      default: 50
      users: {"2001": 200}
RETURN: {}
