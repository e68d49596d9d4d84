#!/bin/sh
# Written by Muster. Runs those of slurm_scripts that Slurm calls it for, in order, until one fails.
case ${1-$SLURM_SCRIPT_CONTEXT} in
  prolog_slurmd) kind=prolog ;;
  epilog_slurmd) kind=epilog ;;
  prolog_task) kind=task_prolog ;;
  epilog_task) kind=task_epilog ;;
  *) exit 2 ;;
esac
# Slurm gives a prolog none, and `#!/usr/bin/env` needs one.
case $kind in prolog | epilog) export PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin ;; esac
for script in /usr/local/libexec/muster-scripts.d/"$kind"/*; do
  [ ! -e "$script" ] || "$script" || exit
done
