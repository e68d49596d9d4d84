---
argument_specs:
  main:
    short_description: The shared /home
    description:
      - Control exports its C(home) volume to the cluster's own addresses, with root squashed, and the other nodes mount it.
      - With C(home_share) every node mounts that share. On the C(local) provider every node mounts the volume itself.
    options: {}
