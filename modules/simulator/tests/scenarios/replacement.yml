- title: Another availability zone, under auto-approve
  set: {compute: {children: {gpu: {vars: {node_availability_zone: west}}}}}
  extra_vars: {cluster_auto_approve: "true"}
- title: The same, with the hosts named
  set: {compute: {children: {gpu: {vars: {node_availability_zone: west}}}}}
  extra_vars: {cluster_auto_approve: "true", cluster_replace: "gpu-0,gpu-1"}
- title: A root volume and a larger flavor, confirmed by the operator
  set: {login: {vars: {node_root_volume: {size: 40}, node_flavor_name: large}}}
