---
# Generated from the Rust types by `make generate`; do not edit.
DOCUMENTATION:
  module: cluster_restore
  short_description: Put a backup's secrets, Slurm's state and accounting database on the state volume
  description:
    - It checks the whole file, says what it will do, and asks. It refuses while jobs run. What the volume had is
      set aside there, and never deleted. C(site.yml) then holds the backup's jobs, and starts the cluster from
      it.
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
        - The file that C(cluster_backup) wrote. A relative path starts at the environment.
      type: str
      required: true
    passphrase:
      description:
        - 'Default: it is asked for.'
      type: str
EXAMPLES: |
  - name: Restore the cluster
    muster.hpc.cluster_restore:
      path: backups/hpc-20270101-020000.tar.gz.age
      passphrase: "{{ backup_passphrase }}"
    run_once: true
    delegate_to: localhost
    become: true
RETURN: {}
