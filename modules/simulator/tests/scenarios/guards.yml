- title: More removals than cluster_max_removals, under auto-approve
  unset: [compute/children/cpu]
  extra_vars: {cluster_auto_approve: "yes", cluster_max_removals: "3"}
- title: As many as it allows
  unset: [compute/children/cpu]
  extra_vars: {cluster_auto_approve: "yes", cluster_max_removals: "4"}
- title: A protected cluster grows, under auto-approve
  set:
    all: {vars: {cluster_protected: true, cluster_auto_approve: true}}
    login: {hosts: {login-1: {}}}
- title: It shrinks
  unset: [login/hosts/login-1]
- title: A node of it is rebuilt
  rebuild: {hosts: [login-0], batch_size: 1}
