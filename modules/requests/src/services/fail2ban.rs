//! What the `fail2ban` module takes.

use std::net::IpAddr;

use ipnet::IpNet;
use muster_protocol::faults::Faults;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Request;

/// Ban the addresses that keep failing to sign in, by ssh or to the portal.
///
/// It never bans the cluster, the last eight addresses that this module was run from, or an address from which
/// somebody has signed in during the last twelve hours. So a class behind one address does not lock itself out.
#[derive(Clone, Default, Deserialize, Serialize, JsonSchema)]
pub struct Args {
    /// The packages that give fail2ban and nftables.
    #[serde(default)]
    pub packages: Vec<String>,
    /// The cluster's addresses.
    #[serde(default)]
    pub cluster: Vec<IpAddr>,
    /// More addresses and subnets that are never banned.
    #[serde(default)]
    #[schemars(extend("x-commas" = true))]
    pub ignore: Vec<String>,
    /// How many failures within ten minutes lead to a ban.
    #[schemars(range(min = 1))]
    pub max_failures: u32,
    /// How many seconds a ban lasts.
    #[schemars(range(min = 1))]
    pub ban_time: u32,
    /// Whether this node serves the portal.
    #[serde(default)]
    pub has_portal: bool,
}

impl Request for Args {
    const MODULE: &str = "fail2ban";
}

pub fn check(args: &Args, faults: &mut Faults) {
    for (index, entry) in args.ignore.iter().map(|it| it.trim()).enumerate() {
        if entry.parse::<IpNet>().is_err() && entry.parse::<IpAddr>().is_err() {
            faults.add(
                format!("fail2ban_ignore[{index}]"),
                "give an address or a subnet, such as 192.0.2.0/24",
            );
        }
    }
}
