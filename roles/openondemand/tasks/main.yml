---
- name: Converge openondemand
  ansible.builtin.import_role: {name: muster.hpc.converge, rolespec_validate: false}
  vars:
    converge_services: [openondemand]

- name: Run the makers' role
  ansible.builtin.import_tasks: makers.yml
  vars:
    openondemand_given: "{{ converge_result.facts.role_variables.openondemand }}"
  when: converge_result.facts.role_variables.openondemand is defined
