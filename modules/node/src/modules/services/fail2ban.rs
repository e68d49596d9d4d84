//! The `fail2ban` module.

use std::fs;
use std::net::IpAddr;

use anyhow::Result;
use muster_protocol::faults::Faults;
use muster_protocol::{Module, Nothing, Task};
use muster_requests::fail2ban::{Args, check};
use muster_requests::node_service::{self, File, Unit};

use crate::system::service;

const DEPLOY_HOSTS: &str = "/etc/muster/deploy-hosts";
const MOST_DEPLOY_HOSTS: usize = 8;
const IS_KNOWN: &str = "/usr/local/libexec/muster-has-signed-in";

/// Anchored at both ends, since the rest of a line is the client's own text.
const IS_KNOWN_SCRIPT: &str = r#"#!/bin/sh
# Written by Muster. Succeeds when somebody has signed in from the address $1 in the last twelve hours.
address=$(printf %s "$1" | sed 's/[.]/[.]/g')
logged() { journalctl --quiet --since=-12h --output=cat "$@"; }
logged _UID=0 _COMM=sshd _COMM=sshd-session | grep -qE "^Accepted [a-z/-]+ for [^ ]+ from $address port " ||
  logged _SYSTEMD_UNIT=caddy.service | grep -qE "^[^}]*\"request\":\{\"remote_ip\":\"$address\",[^{]*\"uri\":\"/hub/login[?\"].*,\"status\":302,"
"#;

const PORTAL_FILTER: &str = r#"# Written by Muster. Caddy logs only the attempts to sign in.
[Definition]
failregex = ^[^{]*\{[^}]*"request":\{"remote_ip":"<ADDR>",.*,"status":403,
journalmatch = _SYSTEMD_UNIT=caddy.service
"#;

pub struct Fail2ban;

impl Module for Fail2ban {
    const NAME: &str = "fail2ban";
    const EXAMPLES: &str = "
- name: Guard ssh
  muster.hpc.fail2ban:
    packages: [fail2ban, nftables, python3-systemd]
    ignore: [192.0.2.0/24]
    max_failures: 50
    ban_time: 3600
";
    type Args = Args;
    type Output = Nothing;

    fn run(args: Args, task: &mut Task) -> Result<Nothing> {
        Faults::of(&args, check).into_result(Self::NAME)?;
        let deploy_hosts = deploy_hosts();
        let ignored = args
            .cluster
            .iter()
            .chain(&deploy_hosts)
            .map(IpAddr::to_string);
        let ignored =
            Vec::from_iter(ignored.chain(args.ignore.iter().map(|it| it.trim().into()))).join(" ");
        let Args {
            max_failures,
            ban_time,
            has_portal,
            ..
        } = args;
        let jails = format!(
            "# Written by Muster; change it through the inventory.\n\
             [DEFAULT]\nbackend = systemd\nbanaction = nftables-multiport\nusedns = no\n\
             ignoreip = 127.0.0.0/8 ::1 {ignored}\nignorecommand = {IS_KNOWN} <ip>\n\
             ignorecache = key=\"<ip>\", max-count=1000, max-time=5\n\
             findtime = 600\nmaxretry = {max_failures}\nbantime = {ban_time}\n\n\
             [sshd]\nenabled = true\nbackend = systemd\njournalmatch = _UID=0 _COMM=sshd + _UID=0 _COMM=sshd-session\n\n\
             [muster-portal]\nenabled = {has_portal}\nport = 80,443\n"
        );
        let files = vec![
            File::new(
                DEPLOY_HOSTS,
                String::from_iter(deploy_hosts.iter().map(|it| format!("{it}\n"))),
                0o644,
            ),
            File::new(IS_KNOWN, IS_KNOWN_SCRIPT, 0o755),
            File::new(
                "/etc/fail2ban/filter.d/muster-portal.conf",
                PORTAL_FILTER,
                0o644,
            ),
            File::new("/etc/fail2ban/jail.d/muster.local", jails, 0o644),
            // The unit counts as started before its configuration is read.
            File::new(
                "/etc/systemd/system/fail2ban.service.d/muster.conf",
                "[Service]\nExecStartPre=/usr/bin/fail2ban-client --test\n",
                0o644,
            ),
        ];
        let (packages, units) = (args.packages, vec![Unit::started("fail2ban")]);
        service::converge(
            node_service::Args {
                name: Self::NAME.into(),
                optional: true,
                packages,
                files,
                units,
                ..Default::default()
            },
            task,
        )?;
        Ok(Nothing {})
    }
}

fn deploy_hosts() -> Vec<IpAddr> {
    let earlier = fs::read_to_string(DEPLOY_HOSTS).unwrap_or_default();
    let mut hosts = Vec::from_iter(earlier.lines().filter_map(|line| line.parse().ok()));
    let new = ssh_client().filter(|it| !hosts.contains(it));
    hosts.extend(new);
    hosts.split_off(hosts.len().saturating_sub(MOST_DEPLOY_HOSTS))
}

/// As this node sees it, behind whatever translates addresses. `sudo` drops the variable, so its callers are asked.
fn ssh_client() -> Option<IpAddr> {
    let mut process = "self".to_owned();
    loop {
        let environment = fs::read(format!("/proc/{process}/environ")).ok()?;
        if let Some(client) = environment
            .split(|byte| *byte == 0)
            .find_map(|it| it.strip_prefix(b"SSH_CLIENT="))
        {
            return str::from_utf8(client).ok()?.split(' ').next()?.parse().ok();
        }
        let status = fs::read_to_string(format!("/proc/{process}/status")).ok()?;
        process = status
            .lines()
            .find_map(|line| line.strip_prefix("PPid:"))?
            .trim()
            .to_owned();
    }
}
