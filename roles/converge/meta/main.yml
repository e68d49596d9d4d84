---
galaxy_info:
  author: The Muster authors
  description: The one path by which services reach the nodes
  license: Apache-2.0
  min_ansible_version: "2.15"
dependencies: []
