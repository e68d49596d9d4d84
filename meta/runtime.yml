---
# Generated from the Rust types by `make generate`; do not edit.
requires_ansible: '>=2.15.0'
plugin_routing:
  modules:
    node_backup:
      action_plugin: muster.hpc.node
    cluster_nodes:
      action_plugin: muster.hpc.node
    node_manifest:
      action_plugin: muster.hpc.node
    basic_users:
      action_plugin: muster.hpc.node
    cluster_record:
      action_plugin: muster.hpc.node
    cluster_secrets:
      action_plugin: muster.hpc.node
    etc_hosts:
      action_plugin: muster.hpc.node
    login_limits:
      action_plugin: muster.hpc.node
    nfs_exports:
      action_plugin: muster.hpc.node
    node_quotas:
      action_plugin: muster.hpc.node
    scratch_purge:
      action_plugin: muster.hpc.node
    state_volume:
      action_plugin: muster.hpc.node
    node_command:
      action_plugin: muster.hpc.node
    node_facts:
      action_plugin: muster.hpc.node_patiently
    node_folder:
      action_plugin: muster.hpc.node
    node_rdma:
      action_plugin: muster.hpc.node
    node_release:
      action_plugin: muster.hpc.node
    node_retire:
      action_plugin: muster.hpc.node
    node_routes:
      action_plugin: muster.hpc.node
    node_seal:
      action_plugin: muster.hpc.node
    node_service:
      action_plugin: muster.hpc.node
    node_shares:
      action_plugin: muster.hpc.node
    node_system:
      action_plugin: muster.hpc.node
    node_takeover:
      action_plugin: muster.hpc.node
    node_updates:
      action_plugin: muster.hpc.node
    node_volumes:
      action_plugin: muster.hpc.node
    fail2ban:
      action_plugin: muster.hpc.node
    monitoring:
      action_plugin: muster.hpc.node
    portal_proxy:
      action_plugin: muster.hpc.node
    site_network:
      action_plugin: muster.hpc.node
    sssd:
      action_plugin: muster.hpc.node
    zenith_proxy:
      action_plugin: muster.hpc.node
    hpctests:
      action_plugin: muster.hpc.node
    slurm_accounts:
      action_plugin: muster.hpc.node
    slurm_conf:
      action_plugin: muster.hpc.node
    slurm_nodes:
      action_plugin: muster.hpc.node
    slurm_programs:
      action_plugin: muster.hpc.node
    slurm_reservations:
      action_plugin: muster.hpc.node
    slurm_usage:
      action_plugin: muster.hpc.node
    node_converge:
      action_plugin: muster.hpc.node
    node_diagnosis:
      action_plugin: muster.hpc.node
    cluster_backup:
      action_plugin: muster.hpc.deploy
    cluster_bundle:
      action_plugin: muster.hpc.deploy
    cluster_converge:
      action_plugin: muster.hpc.deploy_for_host
    cluster_doctor:
      action_plugin: muster.hpc.deploy
    cluster_drain:
      action_plugin: muster.hpc.deploy
    cluster_facts:
      action_plugin: muster.hpc.deploy
    cluster_host_keys:
      action_plugin: muster.hpc.deploy
    cluster_info:
      action_plugin: muster.hpc.deploy
    cluster_lease:
      action_plugin: muster.hpc.deploy
    cluster_outcome:
      action_plugin: muster.hpc.deploy_for_host
    cluster_provision:
      action_plugin: muster.hpc.deploy
    cluster_reboot:
      action_plugin: muster.hpc.deploy
    cluster_release:
      action_plugin: muster.hpc.deploy
    cluster_restore:
      action_plugin: muster.hpc.deploy
    cluster_secret:
      action_plugin: muster.hpc.deploy
    cluster_tests:
      action_plugin: muster.hpc.deploy
    cluster_usage:
      action_plugin: muster.hpc.deploy
    cluster_volumes:
      action_plugin: muster.hpc.deploy
    dns_records:
      action_plugin: muster.hpc.deploy
    host_converge:
      action_plugin: muster.hpc.deploy_for_host
    image_builder:
      action_plugin: muster.hpc.deploy
    new_environment:
      action_plugin: muster.hpc.deploy
    rebuild:
      action_plugin: muster.hpc.deploy
    rebuild_via_slurm:
      action_plugin: muster.hpc.deploy
    show_secret:
      action_plugin: muster.hpc.deploy
