- title: Another cluster_name
  set: {all: {vars: {cluster_name: physics}}}
- title: Another cluster_name, from a fresh clone
  fresh_clone: true
  set: {all: {vars: {cluster_name: physics}}}
- title: Another cluster_id
  set: {all: {vars: {cluster_id: a1b2c3}}}
- title: Another cluster_name and cluster_id
  set: {all: {vars: {cluster_name: physics, cluster_id: a1b2c3}}}
- title: Another cloud
  location: cloud teaching, region one, project physics
- title: A copy of the environment
  environment: staging
- title: Another subnet
  set: {all: {vars: {cluster_cidr: 10.30.0.0/24}}}
- title: An existing network in place of the cluster's own
  set: {all: {vars: {cluster_network_name: campus}}}
- title: The same where a removal would delete the volumes
  set: {all: {vars: {cluster_network_name: campus, cluster_delete_volumes: all}}}
