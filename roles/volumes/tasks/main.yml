---
- name: Mount the data volumes
  muster.hpc.node_volumes:
    volumes: "{{ muster_node.volumes }}"
    end_jobs: "{{ muster_cluster.end_jobs }}"

- name: Record that the new volumes are formatted
  muster.hpc.cluster_volumes:
    formatted: "{{ ansible_play_hosts | map('extract', hostvars, ['muster_node', 'volumes']) | flatten | map(attribute='id') | list }}"
  run_once: true
  delegate_to: localhost
  become: true
  vars:
    ansible_connection: local
  when: muster_cluster.has_empty_volumes | default(false)
