- title: Resize all, add cpu-4 and cpu-5 and remove the gpu group, with --limit cpu-0,cpu-4
  limit: [cpu-0, cpu-4]
  unset: [compute/children/gpu]
  set:
    all: {vars: {node_flavor_name: large}}
    compute: {children: {cpu: {hosts: {cpu-4: {}, cpu-5: {}}}}}
- title: Replace a host and delete a volume outside the limit
  limit: [cpu-0]
  extra_vars: {cluster_replace: cpu-1, cluster_delete_volumes: hpc-gpu-0-scratch}
- title: Remove the cluster with a limit
  limit: [cpu-0]
  extra_vars: {cluster_state: absent}
