use std::collections::BTreeMap;

use chrono::NaiveDate;
use muster_protocol::Secret;
use muster_protocol::faults::Faults;
use muster_requests::monitoring::{self, Mail, Target};
use muster_requests::node_service::{self, Unit};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use super::{mail, portal};
use crate::context::{Context, Lacks};
use crate::manifest::{Manifest, Phase, drop_in, file, program};
use crate::service::{Compiled, Place, Service, Switch, packages, strings};
use crate::settings::Line;
use crate::template::render;

const GROUP: Switch = Switch::Groups(&["monitoring"]);
const TEXTFILES: &str = "/run/muster-metrics";

pub struct Monitoring;

/// Prometheus, Alertmanager and Grafana on control, and an exporter on every node.
///
/// Any host in the group `monitoring` switches it on, and these are read from control's variables.
#[derive(Deserialize, JsonSchema)]
#[serde(default)]
pub struct Settings {
    /// Run Grafana. By default, only where the distribution has it, which Debian does not.
    monitoring_grafana: Option<bool>,
    /// How long metrics are kept, as far as they fit a fifth of the state volume.
    #[schemars(range(min = 1), extend("x-unit" = "days"))]
    monitoring_retention_days: u32,
    /// How long a fault lasts before it is an alert.
    #[schemars(extend("x-unit" = "seconds"))]
    monitoring_alert_delay: u32,
    /// The addresses that alerts are mailed to, by the `mail_*` settings.
    #[schemars(extend("x-commas" = true))]
    monitoring_mail_to: Vec<String>,
    /// A Slack incoming webhook for alerts.
    monitoring_slack_url: Option<Secret>,
    /// A URL that alerts are posted to.
    monitoring_webhook_url: Option<Secret>,
    /// A URL that is posted to every minute, so that its owner can tell when control is gone.
    monitoring_heartbeat_url: Option<Secret>,
    /// Things that expire, such as a credential, each with its date. The portal's certificate is watched by itself.
    monitoring_expiries: BTreeMap<Line, Line>,
    #[serde(flatten)]
    exporter: ExporterSettings,
    #[serde(flatten)]
    mail: mail::Server,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct ExporterSettings {
    /// Replaces entries of the distribution's data.
    monitoring_software: Software,
}

#[derive(Default, Deserialize, JsonSchema)]
struct Software {
    /// Those of Prometheus and Alertmanager.
    packages: Option<Vec<String>>,
    /// That of the node exporter.
    exporter_package: Option<Line>,
    /// The exporter's program and unit.
    exporter: Option<Line>,
    /// Alertmanager's program and unit.
    alertmanager: Option<Line>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            monitoring_grafana: None,
            monitoring_retention_days: 90,
            monitoring_alert_delay: 120,
            monitoring_mail_to: Vec::new(),
            monitoring_slack_url: None,
            monitoring_webhook_url: None,
            monitoring_heartbeat_url: None,
            monitoring_expiries: BTreeMap::new(),
            exporter: Default::default(),
            mail: Default::default(),
        }
    }
}

impl Settings {
    /// As far as the variables alone decide it.
    fn request(&self) -> monitoring::Args {
        let text = |line: &Option<Line>| line.as_deref().map(str::to_owned);
        monitoring::Args {
            state_dir: "/".into(),
            retention_days: self.monitoring_retention_days,
            alert_delay: self.monitoring_alert_delay,
            mail_to: self.monitoring_mail_to.clone(),
            mail: Some(Mail {
                relay: text(&self.mail.mail_relay),
                port: self.mail.mail_port,
                sender: text(&self.mail.mail_sender),
                tls: self.mail.mail_tls,
                user: text(&self.mail.mail_user),
                password: self.mail.mail_password.clone(),
            }),
            slack_url: self.monitoring_slack_url.clone(),
            webhook_url: self.monitoring_webhook_url.clone(),
            heartbeat_url: self.monitoring_heartbeat_url.clone(),
            ..Default::default()
        }
    }

    fn software(&self, node: &Context) -> Result<monitoring::Software, Lacks> {
        let (given, distribution) = (&self.exporter.monitoring_software, node.distribution()?);
        let usual = &distribution.monitoring;
        Ok(monitoring::Software {
            packages: given.packages.clone().unwrap_or(strings(usual.packages)),
            alertmanager: given
                .alertmanager
                .as_deref()
                .unwrap_or(usual.alertmanager)
                .into(),
            database_socket: distribution.mariadb.socket.into(),
        })
    }

    /// Turns Slurm's state and the dates of expiry into metrics.
    fn watcher(&self, node: &Context) -> Result<node_service::Args, Lacks> {
        let cluster = node.cluster()?;
        let config = json!({
            "cluster_name": cluster.name,
            "has_slurm": node.node.slurm,
            "file": format!("{TEXTFILES}/slurm.prom"),
            "interval": (self.monitoring_alert_delay / 4).clamp(2, 30),
            "expiries": self.monitoring_expiries,
            "portal_host": cluster.portal.as_ref().map_or("", |it| &it.host),
            "portal_names": portal::names(cluster, node.site.variables),
        });
        Ok(node_service::Args {
            name: Monitoring::NAME.into(),
            optional: true,
            packages: vec!["openssl".into()],
            files: vec![
                file("/etc/muster/watcher.json", config.to_string()),
                file(
                    "/etc/muster/jobs.sql",
                    render(
                        include_str!("jobs.sql.j2"),
                        json!({"cluster_name": cluster.name}),
                    ),
                ),
                program(
                    "/usr/local/libexec/muster-metrics",
                    node.python_script(include_str!("watcher.py"))?,
                ),
                file(
                    "/etc/systemd/system/muster-metrics.service",
                    include_str!("muster-metrics.service"),
                ),
            ],
            units: vec![Unit::started("muster-metrics")],
            ..Default::default()
        })
    }
}

impl Service for Monitoring {
    const ROLE: &str = "monitoring";
    const SWITCH: Switch = GROUP;
    type Settings = Settings;

    fn runs_on(place: &Place) -> bool {
        place.roles.control
    }

    fn check(settings: &Settings, faults: &mut Faults) {
        monitoring::check(&settings.request(), faults);
        for (what, date) in &settings.monitoring_expiries {
            if NaiveDate::parse_and_remainder(date, "%Y-%m-%d").is_err() {
                faults.add(
                    format!("monitoring_expiries.{what}"),
                    "write the date as 2030-12-31",
                );
            }
        }
    }

    fn compile(settings: &Settings, node: &Context, manifest: &mut Manifest) -> Compiled {
        let cluster = node.cluster()?;
        manifest.add(Phase::Portal, settings.watcher(node)?);
        let targets = cluster.targets.iter().map(|target| Target {
            host: target.host.clone(),
            address: target.address,
            pool: target.pool,
            compute: target.compute,
        });
        let hub = node
            .runs(portal::hub::Hub::NAME)
            .then_some(portal::hub::ACCOUNT);
        let request = monitoring::Args {
            cluster_name: cluster.name.clone(),
            state_dir: cluster.state_dir.clone(),
            targets: targets.collect(),
            software: settings.software(node)?,
            grafana: settings
                .monitoring_grafana
                .unwrap_or(node.distribution()?.monitoring.has_grafana),
            clients: strings([&*node.node.admin_user].into_iter().chain(hub)),
            url: portal::url(cluster, node.site.variables),
            ..settings.request()
        };
        manifest.add(Phase::Portal, request).whatever_the_limit();
        Ok(())
    }

    fn for_image(settings: &Settings, node: &Context) -> Result<node_service::Args, Lacks> {
        let grafana = node
            .distribution()?
            .monitoring
            .has_grafana
            .then_some("grafana");
        let mut software = packages(node, |_| {
            ["nftables", "openssl"].into_iter().chain(grafana).collect()
        })?;
        software.packages.extend(settings.software(node)?.packages);
        Ok(software)
    }

    fn records(_: &Settings, _: &Context) -> Vec<String> {
        strings([
            Self::NAME,
            "monitoring_alerts",
            "monitoring_boards",
            "monitoring_metrics",
        ])
    }
}

pub struct Exporter;

impl Service for Exporter {
    const ROLE: &str = Monitoring::ROLE;
    const NAME: &str = "monitoring_node";
    const SWITCH: Switch = GROUP;
    type Settings = ExporterSettings;

    fn runs_on(_: &Place) -> bool {
        true
    }

    fn compile(settings: &ExporterSettings, node: &Context, manifest: &mut Manifest) -> Compiled {
        let usual = node.distribution()?.monitoring.exporter;
        let exporter = settings
            .monitoring_software
            .exporter
            .as_deref()
            .unwrap_or(usual);
        let values = json!({
            "exporter": exporter,
            "address": node.node.address.ok_or(Lacks::Cluster)?,
            "textfiles": if node.node.roles.control { TEXTFILES } else { "" },
        });
        let service = node_service::Args {
            name: Self::NAME.into(),
            optional: true,
            files: vec![drop_in(
                exporter,
                render(include_str!("exporter.conf.j2"), values),
            )],
            units: vec![Unit::started(exporter)],
            ..Self::for_image(settings, node)?
        };
        manifest.add(Phase::Portal, service);
        Ok(())
    }

    fn for_image(settings: &ExporterSettings, node: &Context) -> Result<node_service::Args, Lacks> {
        let usual = node.distribution()?.monitoring.exporter_package;
        let given = settings.monitoring_software.exporter_package.as_deref();
        Ok(node_service::Args {
            packages: strings([given.unwrap_or(usual)]),
            ..Default::default()
        })
    }
}
