#!/bin/bash
# Makes a bootable disk of a node image, and takes a QEMU to boot it out of the same tree.
# usage, as root in namespaces of its own: build_disk.sh IMAGE_FOLDER SCRATCH OUTPUT
set -euo pipefail
image=$1 scratch=$2 output=$3
root=$scratch/root

mkdir -p "$scratch"/{upper,work,root} "$output/qemu"
mount -t overlay overlay -o "lowerdir=$image/root,upperdir=$scratch/upper,workdir=$scratch/work" "$root"
mount -t proc proc "$root/proc"
mount --rbind /dev "$root/dev"
mount -t tmpfs tmpfs "$root/run"
for file in resolv.conf hosts; do mount --bind -o ro "/etc/$file" "$root/etc/$file"; done
apt-config dump | sed -nE '/^Acquire::(Check-|https?::|Retries)/p' >"$root/run/apt.conf"

cat >"$root/run/install.sh" <<'END'
apt-get update --error-on=any
# The second line is what a host of the local provider needs.
apt-get install --yes --no-install-recommends linux-image-cloud-amd64 zstd qemu-system-x86 qemu-utils \
  ansible-core systemd-container mmdebstrap
apt-get clean

# The nfs role installs these itself, as it does on a cloud, from a mirror on the node's own disk.
apt-get install --yes --no-install-recommends --download-only nfs-kernel-server
mkdir /srv/mirror
cd /srv/mirror
mv /var/cache/apt/archives/*.deb .
for file in *.deb; do
  dpkg-deb --field "$file"
  mv "$file" "${file%%_*}.deb"
  file=${file%%_*}.deb
  printf 'Filename: ./%s\nSize: %s\nSHA256: %.64s\n\n' "$file" "$(stat -c %s "$file")" "$(sha256sum "$file")"
done >Packages
rm -rf /etc/apt/sources.list.d/* /var/lib/apt/lists/*
echo 'deb [trusted=yes] file:/srv/mirror ./' >/etc/apt/sources.list

# Unlike a container, a cloud's server has its network from cloud-init, and waits for it.
sed -i 's/^network:.*/system_info: {network: {renderers: [networkd]}}/' /etc/cloud/cloud.cfg.d/99-muster.cfg
systemctl --root=/ unmask systemd-networkd-wait-online.service
systemctl --root=/ enable systemd-networkd-wait-online.service
echo 'LABEL=root / ext4 defaults 0 0' >/etc/fstab
# Emulation on a busy host is slower than systemd's patience.
mkdir -p /etc/systemd/system.conf.d
printf '[Manager]\nDefaultTimeoutStartSec=600\nDefaultDeviceTimeoutSec=600\n' >/etc/systemd/system.conf.d/slow.conf
: >/etc/machine-id

# With its own libraries and loader, this QEMU runs on any host.
programs="/usr/bin/qemu-system-x86_64 /usr/bin/qemu-img"
mkdir /run/qemu
cp -L $programs $(ldd $programs | grep -o '/[^ ]*\.so[^ ]*' | sort -u) /run/qemu
cp -L /usr/share/seabios/bios-256k.bin /usr/share/qemu/linuxboot_dma.bin /usr/share/qemu/kvmvapic.bin /run/qemu
cp -L /vmlinuz /initrd.img /run
END
chroot "$root" env -i PATH=/usr/sbin:/usr/bin DEBIAN_FRONTEND=noninteractive SYSTEMD_OFFLINE=1 \
  APT_CONFIG=/run/apt.conf sh -eu /run/install.sh </dev/null
cp "$root"/run/qemu/* "$output/qemu"
cp "$root"/run/{vmlinuz,initrd.img} "$output"
umount --lazy "$root"/{proc,dev,run,etc/resolv.conf,etc/hosts}

# Where the local provider looks for it: under emulation, building it would take an hour.
kept=$root/var/lib/muster-local/images/$(basename "$image")
mkdir -p "$kept"
mount --bind "$image" "$kept"
mkfs.ext4 -q -L root -E lazy_itable_init=0 -d "$root" "$output/disk.raw" 12G
