- title: A larger flavor for the cpu group
  set: {compute: {children: {cpu: {vars: {node_flavor_name: large}}}}}
- title: A flavor that the cloud does not have
  set: {compute: {children: {cpu: {vars: {node_flavor_name: larg}}}}}
