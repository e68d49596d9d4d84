---
_basic_users_on_control: "{{ muster_node.control | default('control' in group_names) }}"
_basic_users_on_login: "{{ muster_node.login | default('login' in group_names) }}"
_basic_users_server: >-
  {{ basic_users_homedir_server if basic_users_homedir_server in groups.all else
     undef(hint='basic_users_homedir_server is "' ~ basic_users_homedir_server ~ '", which is no host of the inventory.
     Set it to the inventory name of the host that serves the homes; the default is the host in the control group.') }}
_basic_users_shared_volumes: "{{ muster_node.shares | default([]) | map(attribute='path') | list }}"
_basic_users_course: "{{ hostvars[basic_users_homedir_server].basic_users_home_files | default(basic_users_home_files) }}"
