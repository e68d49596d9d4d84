- title: Remove gpu-1, which has a data volume
  unset: [compute/children/gpu/hosts/gpu-1]
- title: Every later plan lists the volume
- title: Delete a volume that is in use, and one with a slip in its name
  extra_vars: {cluster_delete_volumes: "hpc-gpu-0-scratch,hpc-gpu1-scratch"}
- title: Delete a volume with a slip in its name
  extra_vars: {cluster_delete_volumes: hpc-gpu1-scratch}
- title: Delete `all` while the cluster is present
  extra_vars: {cluster_delete_volumes: all}
- title: Delete the kept volume
  extra_vars: {cluster_delete_volumes: hpc-gpu-1-scratch}
