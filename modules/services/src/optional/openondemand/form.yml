---
cluster: muster
form: [kind, auto_queues, cores, bc_num_hours]
attributes:
  kind:
    label: Start with
    widget: select
    options: [[Notebook, lab], [Terminal, terminals/1], [Desktop, desktop/]]
  cores: {label: Cores, widget: number_field, value: 1, min: 1}
