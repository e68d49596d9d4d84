---
_slurmdbd_packages:
  debian: [slurmdbd, slurm-wlm-mysql-plugin]
