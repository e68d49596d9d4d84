//! The `monitoring` module.

mod access;
mod alerts;
mod dashboards;

use std::collections::BTreeMap;
use std::net::SocketAddr;

use anyhow::Result;
use muster_protocol::faults::Faults;
use muster_protocol::{Module, Nothing, Task};
use muster_requests::monitoring::{Args, check};
use muster_requests::node_service::{self, Directory, File, Mode, Notify, Unit, UnitState};
use serde_json::{Value, json};

use crate::system::service::{Prepared, Stops};
use access::{FOLDER, Port};

/// Where the hub passes signed-in users on.
const PREFIX: &str = "/hub/monitoring";
const ACCOUNT: &str = "prometheus";
/// Its package and its account.
const GRAFANA: &str = "grafana";
const GRAFANA_UNIT: &str = "grafana-server";
const PROMETHEUS_UNIT: &str = "prometheus";
const ALERTMANAGER_PORT: Port = Port {
    service: "alertmanager",
    number: 9093,
};
const PROMETHEUS_PORT: Port = Port {
    service: "prometheus",
    number: 9090,
};
const GRAFANA_PORT: Port = Port {
    service: GRAFANA,
    number: 3000,
};
const EXPORTER_PORT: u16 = 9100;
/// Of the state volume. Compaction may need as much again for a while.
const PARTS_OF_THE_VOLUME: u64 = 5;

pub struct Monitoring;

impl Module for Monitoring {
    const NAME: &str = "monitoring";
    const EXAMPLES: &str = "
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
";
    type Args = Args;
    type Output = Nothing;

    fn run(args: Args, task: &mut Task) -> Result<Nothing> {
        Faults::of(&args, check).into_result(Self::NAME)?;
        let services = [alertmanager(&args), prometheus(&args)?, grafana(&args)].into_iter();
        let services = services.map(|service| Prepared::new(service, Stops::AreHarmful, task));
        for service in services.collect::<Result<Vec<_>>>()? {
            service.apply(task)?;
        }
        let ports = [
            (ALERTMANAGER_PORT, &*args.software.alertmanager),
            (PROMETHEUS_PORT, PROMETHEUS_UNIT),
        ]
        .into_iter();
        for (port, unit) in ports.chain(args.grafana.then_some((GRAFANA_PORT, GRAFANA_UNIT))) {
            port.restore(unit, task)?;
        }
        Ok(Nothing {})
    }
}

/// JSON is YAML too.
fn config(name: &str, value: &Value, mode: u32) -> File {
    File::new(format!("{FOLDER}/{name}"), format!("{value:#}\n"), mode)
}

fn state(args: &Args, part: &str, owner: &str) -> Directory {
    Directory {
        path: format!("{}/monitoring/{part}", args.state_dir).into(),
        owner: owner.into(),
        group: None,
        mode: Some(Mode(0o700)),
    }
}

fn clients(args: &Args) -> impl Iterator<Item = &str> {
    args.clients.iter().map(String::as_str)
}

fn drop_in(args: &Args, unit: &str, port: Port, settings: &str) -> File {
    let text = format!(
        "# Written by Muster.\n[Unit]\nRequiresMountsFor={}\n[Service]\nEnvironmentFile=-/etc/muster/proxy\n{}\n{settings}\n",
        args.state_dir,
        port.unit_settings()
    );
    File::new(
        format!("/etc/systemd/system/{unit}.service.d/muster.conf"),
        text,
        0o644,
    )
}

fn external_url(args: &Args, part: &str) -> String {
    format!(
        "{}{PREFIX}/{part}/",
        args.url
            .as_deref()
            .unwrap_or("http://localhost")
            .trim_end_matches('/')
    )
}

fn alertmanager(args: &Args) -> node_service::Args {
    let (unit, folder) = (
        &args.software.alertmanager,
        state(args, "alertmanager", ACCOUNT),
    );
    let start = format!(
        "ExecStart=\nExecStart=/usr/bin/{unit} --config.file={FOLDER}/alertmanager.yml --storage.path={} \
         --web.listen-address={ALERTMANAGER_PORT} --cluster.listen-address= --web.external-url={}",
        folder.path.display(),
        external_url(args, "alertmanager")
    );
    let routes = config("alertmanager.yml", &alerts::routes(args), 0o640).with_group(ACCOUNT);
    node_service::Args {
        name: "monitoring_alerts".into(),
        optional: true,
        packages: [&args.software.packages[..], &[access::PACKAGE.into()]].concat(),
        accounts: args.clients.clone(),
        directories: vec![folder],
        files: vec![
            routes.checked_by(&["amtool", "check-config", "%s"]),
            ALERTMANAGER_PORT.rules(clients(args).chain([ACCOUNT])),
            ALERTMANAGER_PORT.firewall_drop_in(true),
            drop_in(args, unit, ALERTMANAGER_PORT, &start),
        ],
        units: vec![Unit {
            port: Some(ALERTMANAGER_PORT.number),
            ..Unit::started(unit)
        }],
        ..Default::default()
    }
}

fn prometheus(args: &Args) -> Result<node_service::Args> {
    let (volume, folder) = (
        rustix::fs::statvfs(&*args.state_dir)?,
        state(args, "prometheus", ACCOUNT),
    );
    let most_mib = (volume.f_blocks * volume.f_frsize / PARTS_OF_THE_VOLUME) >> 20;
    let start = format!(
        "ExecStart=\nExecStart=/usr/bin/prometheus --config.file={FOLDER}/prometheus.yml --storage.tsdb.path={} \
         --storage.tsdb.retention.time={}d --storage.tsdb.retention.size={most_mib}MB \
         --web.listen-address={PROMETHEUS_PORT} --web.external-url={}",
        folder.path.display(),
        args.retention_days,
        external_url(args, "prometheus")
    );
    let targets = args.targets.iter().map(|it| {
        let labels = json!({"instance": it.host, "pool": it.pool.to_string(), "compute": it.compute.to_string()});
        json!({"targets": [SocketAddr::new(it.address, EXPORTER_PORT)], "labels": labels})
    });
    let interval = format!("{}s", (args.alert_delay / 4).clamp(2, 30));
    let settings = json!({
        "global": {"scrape_interval": interval, "evaluation_interval": interval, "external_labels": {"cluster": args.cluster_name}},
        // A pattern, so that this file can be checked before that one is there.
        "rule_files": [format!("{FOLDER}/rules*.yml")],
        "alerting": {"alertmanagers": [{"path_prefix": format!("{PREFIX}/alertmanager"), "static_configs": [{"targets": [ALERTMANAGER_PORT.to_string()]}]}]},
        "scrape_configs": [{"job_name": "node", "static_configs": Vec::from_iter(targets)}],
    });
    let checked = |name, value, kind| File {
        notify: Notify::Reload,
        ..config(name, value, 0o644).checked_by(&["promtool", "check", kind, "%s"])
    };
    Ok(node_service::Args {
        name: "monitoring_metrics".into(),
        optional: true,
        // The rules name Grafana's account, which comes with its package.
        packages: Vec::from_iter(args.grafana.then(|| GRAFANA.into())),
        directories: vec![folder],
        files: vec![
            checked("rules.yml", &alerts::rules(args), "rules"),
            checked("prometheus.yml", &settings, "config"),
            PROMETHEUS_PORT.rules(clients(args).chain(args.grafana.then_some(GRAFANA))),
            PROMETHEUS_PORT.firewall_drop_in(true),
            drop_in(args, PROMETHEUS_UNIT, PROMETHEUS_PORT, &start),
        ],
        units: vec![Unit {
            port: Some(PROMETHEUS_PORT.number),
            ..Unit::started(PROMETHEUS_UNIT)
        }],
        ..Default::default()
    })
}

/// It has no accounts: whoever the hub lets through may look, and nobody may edit.
fn grafana(args: &Args) -> node_service::Args {
    let folder = state(args, "grafana", "grafana");
    let settings = BTreeMap::from([
        ("PATHS_DATA", folder.path.display().to_string()),
        ("PATHS_PROVISIONING", FOLDER.into()),
        ("SERVER_HTTP_ADDR", "127.0.0.1".into()),
        ("SERVER_ROOT_URL", external_url(args, "grafana")),
        ("SERVER_SERVE_FROM_SUB_PATH", "true".into()),
        ("AUTH_ANONYMOUS_ENABLED", "true".into()),
        ("AUTH_BASIC_ENABLED", "false".into()),
        ("AUTH_DISABLE_LOGIN_FORM", "true".into()),
        ("SECURITY_DISABLE_INITIAL_ADMIN_CREATION", "true".into()),
        ("ANALYTICS_REPORTING_ENABLED", "false".into()),
        ("ANALYTICS_CHECK_FOR_UPDATES", "false".into()),
        ("LIVE_MAX_CONNECTIONS", "0".into()),
        (
            "DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH",
            format!("{FOLDER}/boards/cluster.json"),
        ),
    ]);
    let settings = Vec::from_iter(
        settings
            .iter()
            .map(|(name, value)| format!("Environment=GF_{name}={value}")),
    );
    let sources = json!({"apiVersion": 1, "datasources": [
        {"uid": dashboards::METRICS, "name": "Metrics", "type": "prometheus", "access": "proxy", "url": format!("http://{PROMETHEUS_PORT}{PREFIX}/prometheus")},
        {"uid": dashboards::JOBS, "name": "Jobs", "type": "mysql", "url": args.software.database_socket, "user": "grafana", "database": "muster", "jsonData": {"database": "muster"}},
    ]});
    let providers = json!({"apiVersion": 1, "providers": [{"name": "muster", "options": {"path": format!("{FOLDER}/boards")}}]});
    let mut files = vec![
        config("datasources/muster.yml", &sources, 0o644),
        config("dashboards/muster.yml", &providers, 0o644),
        GRAFANA_PORT.rules(clients(args)),
        GRAFANA_PORT.firewall_drop_in(args.grafana),
        drop_in(args, GRAFANA_UNIT, GRAFANA_PORT, &settings.join("\n")),
    ];
    files.extend(
        dashboards::all()
            .iter()
            .map(|(name, board)| config(&format!("boards/{name}.json"), board, 0o644)),
    );
    let state = if args.grafana {
        UnitState::Started
    } else {
        UnitState::Stopped
    };
    node_service::Args {
        name: "monitoring_boards".into(),
        optional: true,
        packages: Vec::from_iter(args.grafana.then(|| GRAFANA.into())),
        directories: Vec::from_iter(args.grafana.then_some(folder)),
        files,
        units: vec![Unit {
            port: Some(GRAFANA_PORT.number),
            ..Unit::new(GRAFANA_UNIT.into(), state)
        }],
        ..Default::default()
    }
}
