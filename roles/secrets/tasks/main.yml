---
- name: Read the secrets, and generate those that are missing
  muster.hpc.cluster_secrets:
    state_dir: "{{ muster_cluster.state_dir }}"
    state_volume_id: "{{ muster_cluster.state_volume_id }}"
    hosts: "{{ muster_cluster.host_keys }}"
    munge_key: "{{ hostvars[muster_cluster.control].secrets_munge_key | default('') }}"
    database_password: "{{ hostvars[muster_cluster.control].secrets_database_password | default('') }}"
    host_keys: "{{ hostvars[muster_cluster.control].secrets_host_keys | default({}) }}"
    guest_count: "{{ hostvars[muster_cluster.control].basic_users_guest_count | default(0) }}"
    guest_passphrase: "{{ hostvars[muster_cluster.control].basic_users_guest_passphrase | default('') }}"
    rotate: "{{ _secrets_rotate | default('') }}"
    show: "{{ _secrets_show | default('') }}"
    end_jobs: "{{ muster_cluster.end_jobs }}"
    leaves_nodes_out: "{{ muster_cluster.outside_limit is truthy }}"
    joining: "{{ muster_cluster.on_control }}"
  run_once: true
  delegate_to: "{{ muster_cluster.control }}"
  no_log: true
  register: secrets_store
  ignore_errors: true

- name: Stop without the secrets
  # no_log hides the reason too, although it holds no secret.
  ansible.builtin.fail:
    msg: "{{ muster_cluster.control }}: {{ secrets_store.msg }}"
  run_once: true
  when: secrets_store is failed
