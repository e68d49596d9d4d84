---
# Generated from the Rust types by `make generate`; do not edit.
argument_specs:
  main:
    short_description: What the distribution needs before the other roles
    description:
      - Automatic updates are kept away from what jobs run on.
      - Rocky Linux and AlmaLinux also get EPEL, the builder repository, SELinux's booleans and labels, and firewalld's
        rules where it runs.
    options:
      system_selinux:
        description:
          - SELinux's mode on Rocky Linux and AlmaLinux. C(permissive) only logs what C(enforcing) denies. By default,
            the image's own.
        type: str
      system_open_ports:
        description:
          - On an existing machine, those of the cluster's inner ports that others may reach too, such as 2049 for
            exports of your own.
        type: list
        elements: int
        default: []
