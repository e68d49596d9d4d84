---
# Generated from the Rust types by `make generate`; do not edit.
DOCUMENTATION:
  module: monitoring
  short_description: Run Prometheus, Alertmanager and Grafana on control
  description:
    - All three listen on loopback alone, where only root and C(clients) may connect to them. Prometheus keeps at
      most a fifth of the state volume.
  author: The Muster authors (!UNKNOWN)
  attributes:
    check_mode:
      description: Reports what would change.
      support: full
    diff_mode:
      description: Shows what changes.
      support: full
  options:
    cluster_name:
      description:
        - The cluster's name, for the alerts.
      type: str
      required: true
    state_dir:
      description:
        - Where the state volume is mounted.
      type: str
      required: true
    targets:
      description:
        - The nodes.
      type: list
      elements: dict
      required: true
      suboptions:
        host:
          description:
            - Its name.
          type: str
          required: true
        address:
          description:
            - Where its exporter listens.
          type: str
          required: true
        pool:
          description:
            - Whether it may be off.
          type: bool
          default: false
        compute:
          description:
            - Whether it runs slurmd.
          type: bool
          default: false
    software:
      description:
        - The distribution's packages and units.
      type: dict
      required: true
      suboptions:
        packages:
          description:
            - Those of Prometheus and Alertmanager.
          type: list
          elements: str
          required: true
        alertmanager:
          description:
            - Alertmanager's program and unit.
          type: str
          required: true
        database_socket:
          description:
            - MariaDB's socket.
          type: str
          required: true
    grafana:
      description:
        - Whether to run Grafana. Its dashboards are written either way.
      type: bool
      default: false
    clients:
      description:
        - The accounts that may connect to the three. One that is missing is made, as a system account.
      type: list
      elements: str
      default: []
    url:
      description:
        - The portal's address, for links in alerts.
      type: str
    retention_days:
      description:
        - How many days metrics are kept.
      type: int
      required: true
    alert_delay:
      description:
        - How many seconds a fault lasts before it is an alert.
      type: int
      required: true
    mail_to:
      description:
        - The addresses that alerts are mailed to.
      type: list
      elements: str
      default: []
    mail:
      description:
        - How mail is sent.
      type: dict
      suboptions:
        relay:
          description:
            - The server.
          type: str
        port:
          description:
            - Its port.
          type: int
          required: true
        sender:
          description:
            - The sender's address.
          type: str
        tls:
          description:
            - Whether StartTLS is required.
          type: bool
          required: true
        user:
          description:
            - The account there.
          type: str
        password:
          description:
            - Its password.
          type: str
    slack_url:
      description:
        - The URL of a Slack incoming webhook.
      type: str
    webhook_url:
      description:
        - A URL that alerts are posted to.
      type: str
    heartbeat_url:
      description:
        - A URL that is posted to every minute, so that its owner can tell when control is gone.
      type: str
EXAMPLES: |
  - name: Watch one node
    muster.hpc.monitoring:
      cluster_name: hpc
      state_dir: /var/lib/state
      targets: [{host: cpu-0, address: 10.0.0.3, compute: true}]
      software:
        packages: [prometheus, prometheus-alertmanager]
        alertmanager: prometheus-alertmanager
        database_socket: /run/mysqld/mysqld.sock
      retention_days: 90
      alert_delay: 120
RETURN: {}
