---
# Generated from the Rust types by `make generate`; do not edit.
argument_specs:
  main:
    short_description: Lmod, ClusterShell, X11 forwarding and more packages
    description:
      - It runs on the hosts of the group C(software).
    options:
      software_packages:
        description:
          - More packages to install.
        type: list
        elements: str
        default: []
      software_apptainer:
        description:
          - Install the package C(apptainer), which EPEL has. For Debian, its makers' package must be in one of
            your repositories.
        type: bool
        default: false
      software_module_paths:
        description:
          - More folders of module files, such as one on a share.
        type: list
        elements: str
        default: []
      software_default_modules:
        description:
          - The modules that a user's login shell loads.
        type: list
        elements: str
        default: []
