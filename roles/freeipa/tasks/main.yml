---
- name: Converge freeipa
  ansible.builtin.import_role: {name: muster.hpc.converge, rolespec_validate: false}
  vars:
    converge_services: [freeipa]

- name: Run the makers' role
  ansible.builtin.import_tasks: makers.yml
  vars:
    freeipa_given: "{{ converge_result.facts.role_variables.freeipa }}"
  when: converge_result.facts.role_variables.freeipa is defined
