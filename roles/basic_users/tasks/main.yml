---
- name: Put the course files where new homes get them
  ansible.builtin.copy:
    src: "{{ (muster_cluster.environment_folder | default('.'), _basic_users_course | expanduser) | path_join }}/"
    dest: /etc/skel/
    mode: preserve
  run_once: true
  delegate_to: "{{ _basic_users_server if _basic_users_course is truthy else inventory_hostname }}"
  when: _basic_users_course is truthy and _basic_users_server in ansible_play_hosts

- name: Converge users and groups
  muster.hpc.basic_users:
    users: "{{ basic_users_users }}"
    guests: "{{ secrets_store.guests | default([]) }}"
    groups: "{{ basic_users_groups }}"
    user_defaults: "{{ basic_users_userdefaults }}"
    uid_min: "{{ basic_users_uid_min }}"
    generate_ssh_key: "{{ basic_users_generate_ssh_key }}"
    override_directory: "{{ basic_users_override_sssd }}"
    default_shell: "{{ basic_users_control_shell if _basic_users_on_control | bool and not _basic_users_on_login | bool else '' }}"
    manage_homes: "{{ inventory_hostname == _basic_users_server }}"
    homes_path: "{{ basic_users_homedir_server_path }}"
    shares: "{{ _basic_users_shared_volumes + nfs_shares | default([]) | map(attribute='path') | list }}"
    server_shares: "{{ _basic_users_shared_volumes + hostvars[_basic_users_server].nfs_shares | default([]) | map(attribute='path') | list }}"
    exclusive: true
  register: basic_users_made
