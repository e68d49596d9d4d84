# Turns a node image of the local provider into a cloud image. $1 is its folder, and $2 this one.
cd "$1"

# With any other data source, cloud-init would look for a metadata service. The hypervisor sets the addresses.
sed -i 's/^datasource_list:.*/datasource_list: [ConfigDrive]/' etc/cloud/cloud.cfg.d/99-muster.cfg
grep -q ConfigDrive etc/cloud/cloud.cfg.d/99-muster.cfg

# Or every new guest would compile cloud-init again.
chroot . python3 -m compileall -qq /usr/lib/python3/dist-packages

# A stand-in for kernel NFS, which a container can neither serve nor mount.
install -m 755 "$2/nfs-server" "$2/mount.nfs" usr/sbin/
install -m 644 "$2/nfs-server.service" usr/lib/systemd/system/
for package in nfs-kernel-server nfs-common; do
  mkdir -p "tmp/$package/DEBIAN"
  printf 'Package: %s\nVersion: 9:0\nArchitecture: all\nMaintainer: Muster\nDescription: stand-in\n' "$package" \
    >"tmp/$package/DEBIAN/control"
  chroot . sh -ec "dpkg-deb --build /tmp/$package; dpkg --install /tmp/$package.deb; rm -r /tmp/$package*"
done
