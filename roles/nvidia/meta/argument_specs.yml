---
# Generated from the Rust types by `make generate`; do not edit.
argument_specs:
  main:
    short_description: NVIDIA's driver, for GPUs that are passed through and for vGPUs
    description:
      - It runs on the hosts of the group C(nvidia), whose GPUs Slurm then offers. The driver's repository must
        be in the image or in C(site_network_repositories).
    options:
      nvidia_packages:
        description:
          - The driver's packages, such as a vGPU's guest driver; an empty list for an image that has one. By default,
            those of NVIDIA's open data-centre driver.
        type: list
        elements: str
      nvidia_vgpu_token:
        description:
          - For a vGPU, the text of the licence server's client configuration token.
        type: raw
