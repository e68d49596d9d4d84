---
# Generated from the Rust types by `make generate`; do not edit.
argument_specs:
  main:
    short_description: Prometheus, Alertmanager and Grafana on control, and an exporter on every node
    description:
      - Any host in the group C(monitoring) switches it on, and these are read from control's variables.
    options:
      monitoring_software:
        description:
          - Replaces entries of the distribution's data.
        type: raw
      monitoring_grafana:
        description:
          - Run Grafana. By default, only where the distribution has it, which Debian does not.
        type: bool
      monitoring_retention_days:
        description:
          - How long metrics are kept, as far as they fit a fifth of the state volume.
          - Give a whole number of days, or a time such as C(4weeks) that comes to one.
        type: raw
        default: 90
      monitoring_alert_delay:
        description:
          - How long a fault lasts before it is an alert.
          - Give a whole number of seconds, or a time such as C(2h) that comes to one.
        type: raw
        default: 120
      monitoring_mail_to:
        description:
          - The addresses that alerts are mailed to, by the C(mail_*) settings.
        type: list
        elements: str
        default: []
      monitoring_slack_url:
        description:
          - A Slack incoming webhook for alerts.
        type: raw
      monitoring_webhook_url:
        description:
          - A URL that alerts are posted to.
        type: raw
      monitoring_heartbeat_url:
        description:
          - A URL that is posted to every minute, so that its owner can tell when control is gone.
        type: raw
      monitoring_expiries:
        description:
          - Things that expire, such as a credential, each with its date. The portal's certificate is watched by
            itself.
        type: dict
        default: {}
      monitoring_admins:
        description:
          - The users who see the whole cluster in the portal, silence its alerts and may open Prometheus. Every
            user may open Grafana.
        type: list
        elements: str
        default: []
