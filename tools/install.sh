#!/bin/bash
# Installs the system packages that this machine lacks for the named purposes: build, emulation, local, test.
set -euo pipefail

RUST_NEEDED=$(sed -n 's/^rust-version = "\(.*\)"/\1/p' Cargo.toml)
missing=()

need() { # PACKAGE TEST...
  "${@:2}" >/dev/null 2>&1 || missing+=("$1")
}

has_rust() {
  local version
  version=$(rustc --version | cut -d' ' -f2) && printf '%s\n' "$RUST_NEEDED" "$version" | sort --version-sort --check=quiet
}

apt_get() {
  local sudo=
  [ "$(id -u)" = 0 ] || sudo=sudo
  $sudo env DEBIAN_FRONTEND=noninteractive apt-get --quiet --quiet --option=DPkg::Lock::Timeout=300 "$@" </dev/null
}

for purpose; do
  case $purpose in
    build)
      need gcc command -v cc
      need libc6-dev test -e /usr/include/stdio.h
      need python3-venv python3 -c 'import ensurepip'
      need openssh-client command -v ssh
      command -v rustup >/dev/null || need rust has_rust
      ;;
    local)
      need systemd-container command -v systemd-nspawn
      need mmdebstrap command -v mmdebstrap
      need debian-archive-keyring test -e /usr/share/keyrings/debian-archive-keyring.gpg
      need iproute2 command -v ip
      ;;
    emulation)
      need qemu-user command -v qemu-aarch64
      ;;
    test)
      need git command -v git
      need sudo command -v visudo
      need openssh-server command -v sshd
      need iproute2 command -v ip
      need openssl command -v openssl
      need procps command -v pgrep
      need xfsprogs command -v mkfs.xfs
      need e2fsprogs command -v mkfs.ext4
      need chromium command -v chromium
      need dnf command -v dnf
      need dnf-plugins-core test -e /usr/lib/python3/dist-packages/dnf-plugins/config_manager.py
      need rpm command -v rpmbuild
      need createrepo-c command -v createrepo_c
      need npm command -v npm
      need zbar-tools command -v zbarimg
      need dpkg-dev command -v dpkg-scanpackages
      need gpg command -v gpg
      need gpg-agent command -v gpg-agent
      need curl command -v curl
      need libnss-extrausers compgen -G '/usr/lib*/libnss_extrausers.so*'
      ;;
  esac
done

if [ ${#missing[@]} -gt 0 ]; then
  if ! command -v apt-get >/dev/null; then
    echo "Install what Debian calls these packages (Rust from $RUST_NEEDED on), and run again: ${missing[*]}" >&2
    exit 1
  fi
  echo "Installing ${missing[*]}"
  apt_get update
  # Debian 12 has no rustup, but keeps a recent compiler for its browsers.
  rust="cargo-web rust-web-clippy rustfmt-web"
  if apt_get install --simulate rustup >/dev/null 2>&1; then rust=rustup; fi
  # shellcheck disable=SC2068 # $rust may be several words.
  apt_get install --yes --no-install-recommends ${missing[@]/#rust/$rust} >/dev/null
fi

if [[ " $* " == *" build "* ]] && ! has_rust 2>/dev/null; then
  rustup toolchain install stable
  rustup override set stable
fi
