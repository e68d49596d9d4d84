- title: No control host
  unset: [control]
- title: Two control hosts
  set: {control: {hosts: {control-1: {}}}}
- title: The source that holds the compute nodes fails to parse
  unset: [compute]
  unparsed: [environments/production/inventory/compute.yml]
