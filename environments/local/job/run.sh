#!/bin/sh
# Builds hello.c and runs it on two nodes. It fails unless the two ranks reach each other.
set -eu
mpicc -o hello hello.c
srun --job-name=hello --nodes=2 --time=2 ./hello >hello.out
sort hello.out
[ "$(grep -c 'world size 2, heard from 2' hello.out)" = 2 ]
