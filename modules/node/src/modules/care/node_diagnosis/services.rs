//! The directory, and the portal's certificates.

use std::fs;
use std::net::{TcpStream, ToSocketAddrs};
use std::time::Duration;

use chrono::{NaiveDateTime, Utc};
use muster_protocol::Program;
use muster_requests::node_diagnosis::{Finding, Weight};

use crate::system::host::bounded;

const PATIENCE: Duration = Duration::from_secs(3);
const WARNING_DAYS: i64 = 14;
const READ_CERTIFICATE: &str = r#"openssl s_client -connect 127.0.0.1:443 -servername "$1" 2>/dev/null | openssl x509 -noout -issuer -enddate"#;

/// sssd answers from its cache while a directory is away, so the servers are asked directly. One of a domain's is enough.
pub fn directory(host: &str) -> Vec<Finding> {
    let settings = fs::read_to_string("/etc/sssd/sssd.conf").unwrap_or_default();
    let lists = settings.lines().filter_map(|line| {
        line.strip_prefix("ldap_uri")?
            .trim_start()
            .strip_prefix('=')
    });
    let silent = lists.filter(|uris| !uris.split(',').any(|uri| answers(uri.trim())));
    let finding = |uris: &str| {
        let cause = format!("the directory at {} does not answer", uris.trim());
        Finding::new(
            host,
            Weight::Symptom,
            cause,
            "start its server, or mend the way to it; its address is in sssd_domains",
        )
    };
    silent.map(finding).collect()
}

fn answers(uri: &str) -> bool {
    let (usual_port, place) = match uri.split_once("://") {
        Some(("ldap", place)) => (389, place),
        Some(("ldaps", place)) => (636, place),
        _ => return true,
    };
    let place = place.trim_end_matches('/');
    let addresses = place
        .to_socket_addrs()
        .or_else(|_| format!("{place}:{usual_port}").to_socket_addrs());
    addresses
        .into_iter()
        .flatten()
        .any(|it| TcpStream::connect_timeout(&it, PATIENCE).is_ok())
}

pub fn certificate(host: &str, name: &str) -> Option<Finding> {
    let mend = "on {hosts}, `sudo journalctl -u caddy` says why it is not renewed; a site's own needs a new portal_certificate and site.yml";
    let Some(shown) = bounded::printed(
        Program::new("sh").args(["-c", READ_CERTIFICATE, "sh", name]),
        5,
    ) else {
        return Some(Finding::new(
            host,
            Weight::Symptom,
            format!("the portal shows no certificate for {name}"),
            mend,
        ));
    };
    let end = shown
        .lines()
        .find_map(|line| line.strip_prefix("notAfter="))?;
    let left = NaiveDateTime::parse_from_str(end, "%b %e %T %Y GMT")
        .ok()?
        .and_utc()
        - Utc::now();
    let state = match left.num_days() {
        _ if left.num_seconds() < 0 => "has expired".into(),
        // Those of Caddy's own authority last for hours.
        days if days < WARNING_DAYS && !shown.contains("Caddy Local Authority") => {
            format!("expires in {days} days")
        }
        _ => return None,
    };
    Some(Finding::new(
        host,
        Weight::Fault,
        format!("the certificate of {name} {state}"),
        mend,
    ))
}
