#!/bin/bash
# Runs in a throwaway copy of the stock tree, and writes a disk like that of Debian's `genericcloud` image to $1.
# With $2, it also gets those packages, and firewalld.
set -euo pipefail
disk=$1
root_id=0d15c000-0000-4000-8000-000000000001 efi_id=0d15c000-0000-4000-8000-000000000015

if [ -n "$2" ]; then
  apt-get -q update --error-on=any
  tr , ' ' <<<"$2" | xargs apt-get -q install --yes --no-install-recommends --no-remove
  # Debian's firewalld and cloud-init conflict over the order of booting, so a test has to start it.
  (cd /run && apt-get -q download firewalld && dpkg-deb --fsys-tarfile firewalld_*.deb | tar -x --keep-directory-symlink -C /)
  ln -s org.fedoraproject.FirewallD1.server.policy.choice /usr/share/polkit-1/actions/org.fedoraproject.FirewallD1.policy
  # Rocky's policy lets firewalld answer, and labels the keys of a home in /var/lib. Debian's does neither.
  printf '%s\n' 'permissive -a firewalld_t' "fcontext -a -t ssh_home_t '/var/lib/[^/]+/\.ssh(/.*)?'" | semanage import
  mkdir -p /etc/systemd/system-preset
  echo 'disable firewalld.service' >/etc/systemd/system-preset/00-firewalld.preset
  apt-get clean
fi

# What bootstrapping did to be quick.
rm /usr/bin/py3compile /etc/{apt/apt.conf.d,dpkg/dpkg.cfg.d}/99mmdebstrap
dpkg-divert --rename --remove /usr/bin/py3compile
python3 -m compileall -qq -j 0 /usr/lib/python3/dist-packages /usr/share/netplan

# Debian's own settings.
mkdir -p /etc/apt/mirrors /etc/default/grub.d /boot/{efi,grub}
: >/etc/apt/sources.list
archive() { # NAME SUITES
  echo "https://deb.debian.org/$1" >"/etc/apt/mirrors/$1.list"
  printf '%s\n' 'Types: deb deb-src' "URIs: mirror+file:///etc/apt/mirrors/$1.list" "Suites: $2" 'Components: main' \
    'Signed-By: /usr/share/keyrings/debian-archive-keyring.gpg' '' >>/etc/apt/sources.list.d/debian.sources
}
archive debian 'trixie trixie-updates trixie-backports'
archive debian-security trixie-security
echo 'apt: {generate_mirrorlists: true}' >/etc/cloud/cloud.cfg.d/01_debian_cloud.cfg
echo LANG=C.UTF-8 >/etc/default/locale
sed -i 's/^#\(PasswordAuthentication\) yes/\1 no/; $a ClientAliveInterval 120' /etc/ssh/sshd_config
printf 'PARTUUID=%s %s\n' $root_id '/ ext4 rw,discard,errors=remount-ro,x-systemd.growfs 0 1' \
  $efi_id '/boot/efi vfat defaults,umask=077 0 2' >/etc/fstab
systemctl enable systemd-networkd.service systemd-resolved.service
ln -sf ../run/systemd/resolve/stub-resolv.conf /etc/resolv.conf
printf '127.0.0.1 localhost\n::1 localhost ip6-localhost ip6-loopback\n' >/etc/hosts
rm -f /etc/ssh/ssh_host_* /var/lib/dbus/machine-id
: >/etc/machine-id
: >/etc/hostname

# Here it differs. With any other data source, cloud-init would look for a metadata service.
echo 'datasource_list: [ConfigDrive]' >/etc/cloud/cloud.cfg.d/90_config_drive.cfg
# Emulation is slow: systemd must wait longer, and manual pages go without an index.
options='mitigations=off no_timer_check systemd.default_timeout_start_sec=300 systemd.default_device_timeout_sec=600'
[ ! -e /etc/selinux/config ] || options+=' security=selinux'
printf '%s\n' GRUB_TIMEOUT=0 "GRUB_CMDLINE_LINUX_DEFAULT='$options'" >/etc/default/grub.d/10_cloud.cfg
echo 'man-db man-db/auto-update boolean false' | debconf-set-selections
rm -f /var/lib/man-db/auto-update

# grub-install and update-grub would need the disk as a device.
cp -r /usr/lib/grub/i386-pc /boot/grub/
cat >/boot/grub/grub.cfg <<END
linux $(echo /boot/vmlinuz-*) root=PARTUUID=$root_id ro console=tty0 console=ttyS0,115200 $options
initrd $(echo /boot/initrd.img-*)
boot
END
grub-mkimage --format=i386-pc --prefix='(,gpt1)/boot/grub' --output=/run/core.img biosdisk part_gpt ext2

truncate --size=3G "$disk"
sfdisk --quiet "$disk" <<END
label: gpt
${disk}14: start=2048, size=6144, type="BIOS boot"
${disk}15: start=8192, size=253952, type="EFI System", uuid=$efi_id
${disk}1: start=262144, size=6027264, type="Linux root (x86-64)", uuid=$root_id
END
put() { dd of="$disk" seek="$1" oflag=seek_bytes conv=notrunc status=none; }
head --bytes=440 /usr/lib/grub/i386-pc/boot.img | put 0
put $((2048 * 512)) </run/core.img
# The boot sector names the first sector of GRUB's core, and that one names the second.
printf '\x00\x08' | put $((0x5c))
printf '\x01\x08' | put $((2048 * 512 + 0x1f4))

mkfs.vfat -F 16 --offset=8192 "$disk" $((253952 / 2))
# A bind mount leaves out what is mounted below.
mount --mkdir --bind / /run/tree
[ ! -e /etc/selinux/config ] || setfiles -F -r /run/tree /etc/selinux/default/contexts/files/file_contexts /run/tree
mkfs.ext4 -q -F -E offset=$((262144 * 512)),nodiscard -d /run/tree "$disk" $((6027264 / 2))k
