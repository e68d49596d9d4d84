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
  features: [content.code.copy, navigation.footer, search.highlight, toc.integrate]
extra_css: [style.css]
markdown_extensions:
  - pymdownx.superfences
  - sane_lists
  - toc: {permalink: true}
nav:
  - Muster: index.md
  - Start:
      - getting-started.md
      - installing.md
      - first-openstack.md
      - first-own-machines.md
      - workshop.md
      - migration.md
      - magic-castle.md
  - Choose where it runs:
      - providers.md
      - openstack.md
      - own-machines.md
      - opentofu.md
      - aws.md
      - gcp.md
      - azure.md
      - azimuth.md
  - Go into production:
      - production.md
      - sizing.md
      - environments.md
      - security.md
      - secrets.md
      - backups.md
  - Change a cluster:
      - operations.md
      - configuring.md
      - volumes.md
      - autoscaling.md
      - upgrades.md
      - upgrading-muster.md
      - hooks.md
  - Serve users:
      - users.md
      - signing-in.md
      - portal.md
      - slurm.md
      - policy.md
      - storage.md
      - software.md
      - fabric.md
      - services.md
  - Keep it running:
      - troubleshooting.md
      - care.md
      - monitoring.md
  - Reference:
      - glossary.md
      - systems.md
      - slurm-defaults.md
      - inventory.md
  - The project:
      - architecture.md
      - contributing.md
      - testing.md
      - performance.md
      - changelog.md
      - licence.md
