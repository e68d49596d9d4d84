---
- name: Export the shared volumes
  muster.hpc.nfs_exports:
    folders: "{{ muster_cluster.exports }}"
    clients: "{{ muster_cluster.clients }}"
    packages: "{{ _nfs_by_family[muster_control_facts.family].server }}"
    end_jobs: "{{ muster_cluster.end_jobs }}"
  run_once: true
  delegate_to: "{{ muster_cluster.control }}"
  when: muster_cluster.exports is truthy and not muster_cluster.on_control

- name: Mount the shares
  muster.hpc.node_shares:
    own: "{{ muster_node.shares }}"
    shares: "{{ nfs_shares }}"
    packages: "{{ _nfs_by_family[muster_facts.family].clients }}"
    is_server: "{{ muster_node.control }}"
    runs_jobs: "{{ muster_node.compute }}"
    end_jobs: "{{ muster_cluster.end_jobs }}"
