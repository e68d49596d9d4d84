---
# Generated from the Rust types by `make generate`; do not edit.
DOCUMENTATION:
  module: image_builder
  short_description: Make, save or remove the temporary node that an image is built on
  description:
    - The node is like the inventory's first compute node, without its volumes and user data. It has a mark, a network
      and security groups of its own, so the cluster need not exist. One that an earlier run left is replaced.
  author: The Muster authors (!UNKNOWN)
  attributes:
    check_mode:
      description: Reports what would change.
      support: full
    diff_mode:
      description: Shows what changes.
      support: full
  options:
    state:
      description:
        - C(present) shows a plan and asks. C(saved) stops the node, and returns when its image is active.
      type: str
      required: true
      choices:
        - present
        - saved
        - absent
    name:
      description:
        - 'The new image''s name, which no image may have. Default: the cluster''s name and the time.'
      type: str
    base:
      description:
        - The name or id of the image to start from.
      type: str
    flavor:
      description:
        - The name or id of the node's flavor.
      type: str
    keep:
      description:
        - Leave what C(present) has made when it fails.
      type: bool
      default: false
EXAMPLES: |
  - name: Boot a node to build an image on
    muster.hpc.image_builder:
      state: present
      base: debian-13
    run_once: true
    delegate_to: localhost
    become: true
    register: builder
RETURN:
  name:
    description:
      - The new image's name.
    type: str
    returned: success
  setting:
    description:
      - With C(present), the line by which an inventory uses the image.
    type: str
    returned: success
  host:
    description:
      - With C(present), the arguments of C(add_host) for the node.
    type: dict
    returned: success
