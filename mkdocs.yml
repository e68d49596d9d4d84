---
site_name: Muster
site_dir: dist/manual
hooks: [tools/manual.py]
strict: true
validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn
theme:
  name: material
  font: false
  features: [content.code.copy, navigation.footer, search.highlight]
markdown_extensions:
  - pymdownx.superfences
  - sane_lists
  - toc: {permalink: true}
nav:
  - Muster: index.md
  - Start:
      - getting-started.md
      - installing.md
      - own-machines.md
      - workshop.md
      - migration.md
  - Clouds:
      - openstack.md
      - opentofu.md
      - aws.md
      - gcp.md
      - azure.md
      - azimuth.md
  - Change a cluster:
      - operations.md
      - autoscaling.md
      - upgrades.md
  - Serve users:
      - users.md
      - signing-in.md
      - portal.md
      - slurm.md
      - policy.md
      - storage.md
      - fabric.md
      - services.md
  - Keep it running:
      - care.md
      - running.md
      - backups.md
  - Reference:
      - inventory.md
      - slurm-defaults.md
  - The project:
      - architecture.md
      - contributing.md
      - testing.md
      - performance.md
      - changelog.md
      - licence.md
