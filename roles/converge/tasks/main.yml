---
- name: Note the node, or converge a host that is no cluster's
  muster.hpc.host_converge:
    services: "{{ converge_services }}"
  register: converge_host
  when: converge_services is defined

- name: Plan, ask and apply
  muster.hpc.cluster_converge:
    services: "{{ converge_services | default(omit) }}"
    host: "{{ inventory_hostname }}"
    from: "{{ converge_from | default(omit) }}"
    until: "{{ converge_until | default(omit) }}"
  delegate_to: localhost
  become: true
  vars:
    ansible_connection: local
    muster_is_brief: true
  register: converge_result
  when: converge_services is undefined or converge_host.is_node
