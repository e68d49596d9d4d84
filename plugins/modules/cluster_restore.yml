---
# Generated from the Rust types by `make generate`; do not edit.
DOCUMENTATION:
  module: cluster_restore
  short_description: 'Bring a backup back: the secrets, Slurm''s state and accounting database, and from a scheduled
    one the shared volumes too'
  description:
    - It says what it will do, and asks. It refuses while jobs run. What the volumes had is set aside there, and
      never deleted. C(site.yml) then holds the backup's jobs, and starts the cluster from it.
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
        - 'The file that C(cluster_backup) wrote. A relative path starts at the environment. Default: a scheduled
          backup.'
      type: str
    passphrase:
      description:
        - 'That of the file. Default: it is asked for.'
      type: str
    date:
      description:
        - 'Take the newest scheduled backup up to this day or time, in UTC. Default: the newest of all.'
      type: str
    folder:
      description:
        - Bring back only this folder or file, such as C(/home/alice/thesis), beside what is there.
      type: str
    volumes:
      description:
        - Whether the shared volumes of a scheduled backup come back with the state.
      type: bool
      default: true
EXAMPLES: |
  - name: Restore the cluster
    muster.hpc.cluster_restore:
      path: backups/hpc-20270101-020000.tar.gz.age
      passphrase: "{{ backup_passphrase }}"
    run_once: true
    delegate_to: localhost
    become: true
RETURN: {}
