- title: Larger volumes
  set:
    all: {vars: {home_volume_size: 200}}
    compute: {children: {gpu: {vars: {node_volumes: [{label: scratch, size: 80}]}}}}
- title: Smaller volumes
  set:
    all: {vars: {home_volume_size: 100}}
    control: {vars: {node_volumes: [{label: state, size: 10}]}}
    compute: {children: {gpu: {vars: {node_volumes: [{label: scratch, size: 50}]}}}}
