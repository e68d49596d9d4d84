---
# The site's cluster in containers on this machine, to try a change before production gets it.
all:
  vars:
    cluster_provider: local
    state_volume_size: 2
    home_volume_size: 2
cpu:
  hosts:
    cpu-0:
