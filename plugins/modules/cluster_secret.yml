---
# Generated from the Rust types by `make generate`; do not edit.
DOCUMENTATION:
  module: cluster_secret
  short_description: Show one of the cluster's secrets, on the screen and in no log, or make it anew
  description:
    - The names are C(munge_key), C(database_password), C(proxy_password), C(logs_password), C(host_authority),
      C(host_key:HOST) and a guest's. The nodes get a new one from the next C(site.yml).
  author: The Muster authors (!UNKNOWN)
  attributes:
    check_mode:
      description: Reports what would change.
      support: full
    diff_mode:
      description: Shows what changes.
      support: full
  options:
    show:
      description:
        - The secret to show.
      type: str
    rotate:
      description:
        - The secret to make anew.
      type: str
EXAMPLES: |
  - name: Show a guest's passphrase
    muster.hpc.cluster_secret:
      show: guest007
    run_once: true
    delegate_to: localhost
RETURN: {}
