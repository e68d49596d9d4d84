#!/bin/bash
# Builds bin/ARCHITECTURE for each one that is named; with none, for this machine's and all that Rust has a target for.
# zig links against glibc 2.28, so that the binaries start on older systems than this one.
# MUSTER_PROFILE names another of Cargo's profiles.
set -euo pipefail

profile=${MUSTER_PROFILE:-release}
architectures=("$@")
if [ $# = 0 ]; then
  for architecture in x86_64 aarch64; do
    if [ -d "$(rustc --print sysroot)/lib/rustlib/$architecture-unknown-linux-gnu" ]; then
      architectures+=("$architecture")
    else
      echo "Leaving out $architecture; to have it: rustup target add $architecture-unknown-linux-gnu"
    fi
  done
fi

for architecture in "${architectures[@]}"; do
  triple=$architecture-unknown-linux-gnu
  cargo zigbuild --profile="$profile" --locked --package=muster-node --package=muster-deploy --target="$triple.2.28"
  install -CD -t "bin/$architecture" "${CARGO_TARGET_DIR:-target}/$triple/$profile"/muster-{node,deploy}
done

# Another architecture's binaries may be of older source.
for folder in bin/*; do
  [[ " ${architectures[*]} " == *" ${folder#bin/} "* ]] || rm -r "$folder"
done
