---
_nfs_by_family:
  debian:
    server: [nfs-kernel-server]
    client: [nfs-common]
