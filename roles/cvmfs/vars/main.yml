---
_cvmfs_stacks:
  eessi:
    repository: software.eessi.io
    start: versions/{{ cvmfs_eessi_version | trim }}/init/bash
  alliance:
    repository: soft.computecanada.ca
    start: config/profile/bash.sh
_cvmfs_here: "{{ _cvmfs_stacks[cvmfs_stack] if cvmfs_stack in _cvmfs_stacks else undef(hint='Set cvmfs_stack to eessi or alliance.') }}"
_cvmfs_packages: [cvmfs, cvmfs-config-default, autofs]
_cvmfs_servers: [.cern.ch, .eessi.science, .computecanada.ca, .computecanada.net, .opensciencegrid.org, .gridpp.rl.ac.uk, .bnl.gov, .fnal.gov]
