---
- name: Mount the data volumes
  muster.hpc.node_volumes:
    volumes: "{{ muster_node.volumes }}"
    end_jobs: "{{ muster_cluster.end_jobs }}"
