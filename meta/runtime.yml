---
# Generated from the Rust types by `make generate`; do not edit.
requires_ansible: '>=2.15.0'
plugin_routing:
  modules:
    basic_users:
      action_plugin: muster.hpc.node
    etc_hosts:
      action_plugin: muster.hpc.node
