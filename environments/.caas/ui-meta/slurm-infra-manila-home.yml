---
name: slurm-manila-home
label: Slurm
description: A batch cluster with Slurm, a login node and shared home folders.
requires_ssh_key: true

parameters:
  - name: cluster_floating_ip
    label: External IP
    description: The address at which you reach the login node.
    kind: cloud.ip
    immutable: true

  - name: login_flavor
    label: Login node size
    description: You edit, compile and submit jobs here.
    kind: cloud.size
    immutable: true
    options: {min_ram: 2048, min_disk: 20}

  - name: control_flavor
    label: Control node size
    description: It runs Slurm and its database, and serves the home folders.
    kind: cloud.size
    immutable: true
    options: {min_ram: 4096, min_disk: 20}

  - name: compute_count
    label: Compute node count
    description: You can change it later. A lower count removes the highest-numbered nodes, unless they have jobs.
    kind: integer
    default: 3
    options: {min: 1, max: 10000}

  - name: compute_flavor
    label: Compute node size
    description: Jobs run here.
    kind: cloud.size
    immutable: true
    options: {count_parameter: compute_count, min_ram: 2048, min_disk: 20}

  - name: home_volume_size
    label: Home space (GB)
    description: The space for all home folders. You can raise it later.
    kind: integer
    default: 100
    options: {min: 10}

  - name: cluster_home_manila_share
    label: Homes on a share
    description: The cloud's own storage serves the home folders, in place of a volume of the control node.
    kind: boolean
    required: false
    immutable: true
    default: true
    options: {checkboxLabel: Put the home folders on a Manila share}

  - name: state_volume_size
    label: State volume size (GB)
    description: The space for the job queue, the job history and the cluster's secrets.
    kind: cloud.volume_size
    immutable: true
    default: 20
    options: {min: 20}

  - name: cluster_run_validation
    label: Validation
    description: After each change, short jobs test the network and the processors of the idle nodes.
    kind: boolean
    required: false
    default: true
    options: {checkboxLabel: Run test jobs}

services:
  - name: portal
    label: Notebooks and desktops
  - name: monitoring
    label: Monitoring

usage_template: |-
  # In the browser

  {% if cluster.outputs.portal_url -%}
  Notebooks, terminals and desktops are at {{ cluster.outputs.portal_url }}, whose certificate your browser will not
  know. To sign in there, first give `azimuth` a password: log in as below, and run `ssh -t control-0 sudo passwd azimuth`.
  {%- else -%}
  Open the service *Notebooks and desktops*. Each notebook, terminal or desktop there is a Slurm job of `azimuth`.
  {%- endif %}

  # Logging in

  The user `azimuth` has the SSH key of whoever created this cluster, and has sudo without a password.

  ```sh
  ssh azimuth@{{ cluster.outputs.cluster_access_ip | default("ADDRESS") }}
  sinfo
  srun --nodes={{ cluster.parameter_values.compute_count }} hostname
  ```

  To let somebody else in, add their public key to `~azimuth/.ssh/authorized_keys`.

  # What lasts

  - **Patching** can reinstall every node. Home folders, queued jobs and the job history stay. All else goes,
    such as the packages that you installed.
  - A patch or a lower node count never ends a running job. It stops and names the job: wait for it or `scancel` it,
    and then patch again.
  - **Deleting** the cluster ends its jobs and deletes the home folders.
