---
argument_specs:
  main:
    short_description: The one path by which services reach the nodes
    description:
      - C(site.yml) and each service's role call it. It plans, asks and applies, as M(muster.hpc.cluster_converge) says.
    options:
      converge_services:
        description: The roles to apply to the play's hosts. With none, it only finds their facts.
        type: list
        elements: str
