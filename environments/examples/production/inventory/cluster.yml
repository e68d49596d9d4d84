---
# The site's cluster on OpenStack. Put your own cloud, image and flavor here.
all:
  vars:
    cluster_cloud: research
    cluster_protected: true
    node_image_name: debian-13
    node_flavor_name: m1.medium
login:
  vars:
    node_public: true
cpu:
  hosts:
    cpu-[0:3]:
