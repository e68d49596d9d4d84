---
# The names that the real repositories of Rocky Linux 8 and 9 have, as far as Muster and its tests use them. Add a name
# only with what shows that it is there; never copy one from Muster's own tables.
#
# `checked` says what was read. No real repository could be listed, so a spec file shows the name and not the
# repository. BaseOS and AppStream are both on by default, so nothing depends on which of the two has a name.
packages:
  - repository: baseos
    checked: Rocky's kickstart files of its cloud images, or OpenELA's spec files of both releases
    names: [rocky-release, dnf, cloud-init, chrony, nfs-utils, tar, hostname, systemd, systemd-pam, dbus,
            policycoreutils-python-utils, sssd-ldap, sssd-client, openssh-clients]
  - {repository: baseos, release: 8, version: 8.0p1, names: [openssh-server], checked: "OpenELA's spec file"}
  - {repository: baseos, release: 9, version: 9.9p1, names: [openssh-server], checked: a listing of Rocky 9.8's packages}
  - repository: baseos
    checked: not checked; they are the base system's well-known names
    names: [dnf-plugins-core, cronie, logrotate, pam, openssl, nftables, xfsprogs, e2fsprogs, autofs, tmux, sudo,
            python3, iproute, procps-ng, less, ca-certificates, findutils, gzip, passwd, authselect, glibc-langpack-en,
            kernel-devel, quota, quota-rpc, rdma-core, libibverbs-utils]
  - repository: appstream
    checked: OpenELA's spec files of both releases
    names: [python3.11, python3-systemd, munge, openmpi-devel, dbus-x11, tigervnc-server, grafana, xorg-x11-xauth]
  - repository: appstream
    checked: not checked; they are the distribution's well-known names
    names: [gcc, git, httpd, rsyslog, squid, adwaita-icon-theme, dejavu-sans-fonts, fio, openmpi, ucx-ib]
  - {repository: appstream, release: 9, version: "10.5", names: [mariadb-server], checked: "OpenELA's spec file"}
  - {repository: appstream, release: 8, version: "10.3", stream: "mariadb:10.3", default: true, names: [mariadb-server],
     checked: "OpenELA's spec file"}
  - {repository: appstream, version: "10.11", stream: "mariadb:10.11", names: [mariadb-server],
     checked: published guides that enable the stream}
  - {repository: appstream, release: 9, version: "16", names: [nodejs, npm], checked: not checked}
  - {repository: appstream, release: 8, version: "10", stream: "nodejs:10", default: true, names: [nodejs, npm],
     checked: not checked}
  - {repository: appstream, version: "22", stream: "nodejs:22", names: [nodejs, npm],
     checked: "Open OnDemand's role enables the stream on both releases; the names are in OpenELA's spec file of stream 20"}
  - {repository: extras, names: [epel-release], checked: "Open OnDemand's role installs it from the default repositories"}
  # CRB on 9, and PowerTools on 8.
  - {repository: builder, names: [lua-filesystem], checked: "OpenHPC's lmod.spec requires it; the repository is not checked"}

  - repository: epel
    release: 9
    checked: Fedora's spec files, which provide none of the old names; node_exporter's pull request 3822 for EPEL 9
    names: [prometheus, alertmanager, node-exporter]
  - repository: epel
    release: 8
    checked: node_exporter's pull request 3822, and published logs of installations; Alertmanager by analogy
    names: [golang-github-prometheus, golang-github-prometheus-alertmanager, golang-github-prometheus-node-exporter]
  - repository: epel
    checked: Fedora's spec files; that each release of EPEL has a build is not checked
    names: [caddy, clustershell, fail2ban-server, fail2ban-selinux, hpl-openmpi, mod_authnz_external, pwauth, Thunar,
            xfdesktop, xfce4-session, xfwm4, xfce4-panel, xfce4-settings, xfce4-terminal, libjwt]
  - {repository: epel, names: [apptainer], checked: the StackHPC appliance installs it from EPEL on both releases}
  - {repository: epel, release: 9, names: [openldap-servers], checked: "Rocky's maintainers, in their forum"}
  - {repository: builder, release: 8, names: [openldap-servers], checked: "Rocky's maintainers, in their forum"}
  - {repository: epel, names: [certbot, python3-certbot-dns-rfc2136, python3-certbot-dns-cloudflare], checked: not checked}
  - {repository: epel, names: [restic], checked: not checked}
  - {repository: baseos, names: [openldap-clients], checked: not checked}
  - {repository: epel, release: 9, names: [systemd-networkd], checked: not checked}

  # The makers' repositories, which an image does not have.
  - repository: openhpc
    version: 24.11.5 # That of Debian's programs, which run in their place.
    checked: OpenHPC's spec files, in the branches 2.x and 3.x
    names: [slurm-ohpc, slurm-slurmctld-ohpc, slurm-slurmd-ohpc, slurm-slurmdbd-ohpc, slurm-sackd-ohpc,
            slurm-pam_slurm-ohpc, pmix-ohpc, lmod-ohpc]
  - {repository: cuda, names: [nvidia-driver-cuda, kmod-nvidia-open-dkms], checked: not checked}
  - {repository: cernvm, names: [cvmfs, cvmfs-config-default], checked: not checked}
  - {repository: ceph, names: [ceph-common], checked: "Ceph's spec file; the repository is not checked"}

# Those that cross from one repository into another, as OpenHPC's spec files have them.
requires:
  slurm-ohpc: [munge, libjwt]
  lmod-ohpc: [lua-filesystem]
