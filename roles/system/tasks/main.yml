---
- name: Prepare the system
  muster.hpc.node_system:
    packages: [epel-release, dnf-plugins-core, policycoreutils-python-utils, python3.11, tar, cronie]
    repositories: "{{ _system_by_family[muster_facts.family].repositories }}"
    streams: "{{ _system_by_family[muster_facts.family].streams }}"
    booleans: "{{ ['use_nfs_home_dirs'] + (['httpd_can_network_connect'] if _system_serves_the_web | bool else []) }}"
    # The policy knows nothing of a login that asks Slurm or munge.
    permissive: "{{ ['sshd_t'] if muster_node.jobs_only or 'directory_login' in muster_node.services else [] }}"
    labelled_like: "{{ dict(_system_state_folders | zip(_system_state_like.values())) if muster_node.control else {} }}"
    trusted: "{{ muster_cluster.addresses | default('') }}"
    open: "{{ ['http', 'https'] if _system_serves_the_web | bool else [] }}"
    auth_profile: "{{ 'sssd' if 'sssd' in muster_node.services else '' }}"
  when: muster_facts.unprepared
