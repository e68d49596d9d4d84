- title: Remove the scratch volumes
  unset: [compute/children/gpu/vars/node_volumes]
- title: Put them back
  set: {compute: {children: {gpu: {vars: {node_volumes: [{label: scratch, size: 50}]}}}}}
- title: Attach a volume that somebody else made
  unmarked_volumes: [archive]
  set: {login: {vars: {node_volumes: [{label: archive, existing: archive}]}}}
- title: Remove it, and ask for its deletion
  unset: [login/vars/node_volumes]
  extra_vars: {cluster_delete_volumes: archive}
- title: A name that two volumes have, and one that none has
  unmarked_volumes: [archive]
  set: {login: {vars: {node_volumes: [{label: archive, existing: archive}, {label: old, existing: attic}]}}}
- title: Both, by id
  set: {login: {vars: {node_volumes: [{label: one, existing: volume-25}, {label: two, existing: volume-26}]}}}
