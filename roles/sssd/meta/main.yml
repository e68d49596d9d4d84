---
# Generated from the Rust types by `make generate`; do not edit.
galaxy_info:
  author: The Muster authors
  description: The users of a site's LDAP directories
  license: Apache-2.0
  min_ansible_version: '2.15'
