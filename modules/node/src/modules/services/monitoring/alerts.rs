//! What is an alert, and where alerts go.

use muster_protocol::Secret;
use muster_requests::monitoring::Args;
use serde_json::{Value, json};

const HEARTBEAT: &str = "Heartbeat";
/// A pool node counts only while Slurm has it as on.
const IS_MEANT_TO_RUN: &str = r#"on(instance) (up{pool="false"} or label_replace(muster_node_on == 1, "instance", "$1", "node", "(.*)"))"#;
const LOCAL_DISK: &str = r#"{fstype=~"xfs|ext4|btrfs"}"#;

pub fn rules(args: &Args) -> Value {
    let free = format!("node_filesystem_avail_bytes{LOCAL_DISK} / node_filesystem_size_bytes");
    let alerts = [
        (
            "NodeDown",
            format!("up == 0 and {IS_MEANT_TO_RUN}"),
            "{{ $labels.instance }} does not answer",
        ),
        (
            "SlurmdDown",
            format!(
                r#"node_systemd_unit_state{{name="slurmd.service",state="active",compute="true"}} == 0 and {IS_MEANT_TO_RUN}"#
            ),
            "slurmd does not run on {{ $labels.instance }}",
        ),
        (
            "NodeOutOfService",
            "muster_node_fault == 1".into(),
            "Slurm cannot use {{ $labels.node }}: {{ $labels.reason }}",
        ),
        (
            "NodeDrifted",
            "muster_drift == 1".into(),
            "{{ $labels.node }} has drifted: {{ $labels.summary }}",
        ),
        (
            "BackupFailing",
            "muster_backup_fault == 1".into(),
            "Backups: {{ $labels.reason }}",
        ),
        (
            "VolumeFilling",
            format!(
                "min by (instance, device) ({free}) < 0.1 and on(instance, device) node_filesystem_readonly == 0"
            ),
            "{{ $labels.device }} on {{ $labels.instance }} has {{ $value | humanizePercentage }} left",
        ),
        (
            "ControllerDown",
            "muster_daemon_up == 0".into(),
            "{{ $labels.daemon }} does not answer",
        ),
        (
            "SlurmNotWatched",
            "absent(time() - muster_metrics_time_seconds < 300)".into(),
            "muster-metrics.service on control does not work",
        ),
        (
            "Expiring",
            "muster_expiry_time_seconds - time() < 14 * 86400".into(),
            "{{ $labels.what }} {{ if lt $value 0.0 }}has expired{{ else }}expires in {{ $value | humanizeDuration }}{{ end }}",
        ),
    ];
    let rules = alerts.map(|(name, expr, summary)| json!({"alert": name, "expr": expr, "for": format!("{}s", args.alert_delay), "annotations": {"summary": summary}}));
    let heartbeat = args
        .heartbeat_url
        .iter()
        .map(|_| json!({"alert": HEARTBEAT, "expr": "vector(1)"}));
    json!({"groups": [{"name": "muster", "rules": Vec::from_iter(rules.into_iter().chain(heartbeat))}]})
}

pub fn routes(args: &Args) -> Value {
    let way_out = json!({"proxy_from_environment": true});
    let posted = |url: &Option<Secret>| {
        Vec::from_iter(
            url.iter()
                .map(|it| json!({"url": it.expose().trim(), "http_config": way_out})),
        )
    };
    let slack = args.slack_url.iter().map(|url| {
        let text = "{{ range .Alerts }}{{ .Annotations.summary }}\n{{ end }}";
        json!({"api_url": url.expose().trim(), "text": text, "send_resolved": true, "http_config": way_out})
    });
    let mails = args.mail.iter().filter(|_| !args.mail_to.is_empty()).map(|mail| {
        json!({
            "to": Vec::from_iter(args.mail_to.iter().map(|it| it.trim())).join(", "),
            "from": mail.sender.as_deref().map(str::trim),
            "smarthost": format!("{}:{}", mail.relay.as_deref().unwrap_or_default().trim(), mail.port),
            "require_tls": mail.tls,
            "auth_username": mail.user.as_deref().map(str::trim),
            "auth_password": mail.password.as_ref().map(|it| it.expose().trim_end_matches(['\r', '\n'])),
            "send_resolved": true,
        })
    });
    let beating = json!({"matchers": [format!("alertname={HEARTBEAT}")], "receiver": "heartbeat", "group_interval": "1m", "repeat_interval": "1m"});
    json!({
        "route": {
            "receiver": "admins",
            "group_by": ["cluster", "alertname"],
            "group_wait": format!("{}s", args.alert_delay / 4),
            "repeat_interval": "12h",
            "routes": [beating],
        },
        "receivers": [
            {"name": "admins", "webhook_configs": posted(&args.webhook_url), "slack_configs": Vec::from_iter(slack), "email_configs": Vec::from_iter(mails)},
            {"name": "heartbeat", "webhook_configs": posted(&args.heartbeat_url)},
        ],
    })
}
