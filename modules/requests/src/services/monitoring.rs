//! What the `monitoring` module takes.

use std::net::IpAddr;

use muster_protocol::Secret;
use muster_protocol::faults::Faults;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Request;
use crate::text::{is_plain, is_url};

/// Run Prometheus, Alertmanager and Grafana on control.
///
/// All three listen on loopback alone, where only root and `clients` may connect to them. Prometheus keeps at most a fifth of the state volume.
#[derive(Clone, Default, Deserialize, Serialize, JsonSchema)]
pub struct Args {
    /// The cluster's name, for the alerts.
    pub cluster_name: String,
    /// Where the state volume is mounted.
    pub state_dir: String,
    /// The nodes.
    pub targets: Vec<Target>,
    /// The distribution's packages and units.
    pub software: Software,
    /// Whether to run Grafana. Its dashboards are written either way.
    #[serde(default)]
    pub grafana: bool,
    /// The accounts that may connect to the three. One that is missing is made, as a system account.
    #[serde(default)]
    pub clients: Vec<String>,
    /// The portal's address, for links in alerts.
    pub url: Option<String>,
    /// How many days metrics are kept.
    #[schemars(range(min = 1))]
    pub retention_days: u32,
    /// How many seconds a fault lasts before it is an alert.
    pub alert_delay: u32,
    /// The addresses that alerts are mailed to.
    #[serde(default)]
    #[schemars(extend("x-commas" = true))]
    pub mail_to: Vec<String>,
    /// How mail is sent.
    pub mail: Option<Mail>,
    /// The URL of a Slack incoming webhook.
    pub slack_url: Option<Secret>,
    /// A URL that alerts are posted to.
    pub webhook_url: Option<Secret>,
    /// A URL that is posted to every minute, so that its owner can tell when control is gone.
    pub heartbeat_url: Option<Secret>,
}

impl Request for Args {
    const MODULE: &str = "monitoring";
}

#[derive(Clone, Deserialize, Serialize, JsonSchema)]
pub struct Target {
    /// Its name.
    pub host: String,
    /// Where its exporter listens.
    pub address: IpAddr,
    /// Whether it may be off.
    #[serde(default)]
    pub pool: bool,
    /// Whether it runs slurmd.
    #[serde(default)]
    pub compute: bool,
}

#[derive(Clone, Default, Deserialize, Serialize, JsonSchema)]
pub struct Software {
    /// Those of Prometheus and Alertmanager.
    pub packages: Vec<String>,
    /// Alertmanager's program and unit.
    pub alertmanager: String,
    /// MariaDB's socket.
    pub database_socket: String,
}

#[derive(Clone, Default, Deserialize, Serialize, JsonSchema)]
pub struct Mail {
    /// The server.
    pub relay: Option<String>,
    /// Its port.
    pub port: u16,
    /// The sender's address.
    pub sender: Option<String>,
    /// Whether StartTLS is required.
    pub tls: bool,
    /// The account there.
    pub user: Option<String>,
    /// Its password.
    pub password: Option<Secret>,
}

pub fn check(args: &Args, faults: &mut Faults) {
    for (name, url) in [
        ("slack_url", &args.slack_url),
        ("webhook_url", &args.webhook_url),
        ("heartbeat_url", &args.heartbeat_url),
    ] {
        if !url.iter().all(|it| {
            is_url(
                it.expose().trim().split('?').next().unwrap_or_default(),
                &["http", "https"],
            )
        }) {
            faults.add(
                format!("monitoring_{name}"),
                "give a URL that starts with https://",
            );
        }
    }
    if !args
        .mail_to
        .iter()
        .all(|it| it.contains('@') && is_plain(it.trim(), "-_.+@"))
    {
        faults.add("monitoring_mail_to", "list mail addresses");
    }
    if !args.mail_to.is_empty()
        && args
            .mail
            .as_ref()
            .is_none_or(|it| it.relay.is_none() || it.sender.is_none())
    {
        faults.add(
            "monitoring_mail_to",
            "it needs mail_relay and mail_sender; set them",
        );
    }
    if !is_plain(&args.state_dir, "/-_.") || !args.url.iter().all(|it| is_url(it, &["https"])) {
        faults.add("state_dir", "give a plain path, and a plain `url`");
    }
    if !args.clients.iter().all(|it| is_plain(it, "-_.")) {
        faults.add("clients", "list the names of accounts");
    }
}
