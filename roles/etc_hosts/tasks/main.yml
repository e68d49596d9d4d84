---
- name: Name the nodes
  muster.hpc.etc_hosts:
    hosts: "{{ muster_cluster.etc_hosts }}"
    extra: "{{ etc_hosts_extra_hosts }}"

- name: Name them on the nodes outside the limit too
  muster.hpc.etc_hosts:
    hosts: "{{ muster_cluster.etc_hosts }}"
    extra: "{{ hostvars[item].etc_hosts_extra_hosts | default('') }}"
  loop: "{{ muster_cluster.outside_limit }}"
  run_once: true
  delegate_to: "{{ item }}"
  # site.yml lists them at its end.
  register: etc_hosts_outside_limit
  ignore_errors: true
  ignore_unreachable: true
