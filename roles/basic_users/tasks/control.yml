---
- name: Give users, projects and guests their Slurm accounts
  muster.hpc.slurm_accounts:
    cluster_name: "{{ muster_cluster.name }}"
    accounts_file: "{{ muster_cluster.state_dir }}/muster/accounts.json"
    projects: "{{ basic_users_made.projects }}"
    has_guests: "{{ secrets_store.guests is truthy }}"
    has_directory: "{{ 'sssd' in muster_cluster.services or 'freeipa' in muster_cluster.services }}"
    guest_limits: "{{ basic_users_guest_limits | default({}) }}"
    nodes: "{{ muster_cluster.slurm_nodes }}"

- name: Write the guests' handout
  delegate_to: localhost
  become: false
  vars:
    ansible_connection: local
    ansible_python_interpreter: "{{ ansible_playbook_python }}"
  when: secrets_store.guests is truthy
  ansible.builtin.copy:
    # That folder is ignored by git.
    dest: "{{ muster_cluster.environment_folder }}/.muster/guests.csv"
    content: "{{ secrets_store.handout }}"
    mode: "0600"
  no_log: true

- name: Remove the handout when there are no guests
  delegate_to: localhost
  become: false
  vars:
    ansible_connection: local
    ansible_python_interpreter: "{{ ansible_playbook_python }}"
  when: secrets_store.guests is falsy
  ansible.builtin.file:
    path: "{{ muster_cluster.environment_folder }}/.muster/guests.csv"
    state: absent
