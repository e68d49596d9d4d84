---
- name: Install the tests' packages
  ansible.builtin.import_tasks: packages.yml
  when: muster_node.compute

- name: Run the tests
  muster.hpc.hpctests:
    cluster_name: "{{ muster_cluster.name }}"
    user: "{{ hostvars[muster_cluster.control].muster_node.admin_user }}"
    hosts: "{{ ansible_play_hosts if ansible_limit is defined else '' }}"
    wake: "{{ hpctests_wake }}"
    prelude: "{{ _hpctests_by_family[muster_control_facts.family].prelude }}"
    hpl_program: "{{ _hpctests_by_family[muster_control_facts.family].program }}"
    hpl_size: "{{ hpctests_hpl_size | default('') }}"
  run_once: true
  delegate_to: "{{ muster_cluster.control }}"
  register: hpctests_outcome

- name: Make the reports' folder
  ansible.builtin.file:
    path: "{{ muster_cluster.environment_folder }}/hpctests"
    state: directory
    mode: "0755"
  run_once: true
  delegate_to: localhost
  become: false
  vars: &here
    ansible_connection: local
    ansible_python_interpreter: "{{ ansible_playbook_python }}"

- name: Keep the report
  ansible.builtin.copy:
    dest: "{{ muster_cluster.environment_folder }}/hpctests/{{ now(utc=true, fmt='%Y%m%d-%H%M%S') }}.html"
    content: "{{ hpctests_outcome.report }}"
    mode: "0644"
  run_once: true
  delegate_to: localhost
  become: false
  vars: *here
  register: hpctests_kept
  when: not ansible_check_mode

- name: Say what was found
  ansible.builtin.debug:
    msg: "{{ hpctests_outcome.findings + hpctests_outcome.left_out + ['The report is ' ~ hpctests_kept.dest] }}"
  run_once: true
  when: not ansible_check_mode

- name: Fail for the jobs that failed
  ansible.builtin.fail:
    msg: The cluster is up, but not all of its tests ran. Check these nodes, and run again. {{ hpctests_outcome.failures | join(' ') }}
  run_once: true
  when: hpctests_outcome.failures is truthy
