- title: One server was deleted and its successor never started, and the quotas are too small for two more
  deleted: [cpu-0]
  never_started: [cpu-0]
  quotas: {instances: 7, port: 10}
  set: {compute: {children: {cpu: {hosts: {"cpu-[4:5]": {}}}}}}
- title: Without the two
  quotas: {instances: 7, port: 10}
- title: Remove the cluster, with somebody else's port on its network
  unmarked_port: true
  extra_vars: {cluster_state: absent}
