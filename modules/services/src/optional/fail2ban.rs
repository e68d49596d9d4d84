use muster_protocol::faults::Faults;
use muster_requests::fail2ban;
use muster_requests::node_service;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::context::{Context, Lacks};
use crate::manifest::{Manifest, Phase};
use crate::service::{Compiled, Service, Switch, packages};

pub struct Fail2ban;

/// Ban the addresses that keep failing to sign in.
///
/// It runs on the hosts of the group `fail2ban`. It never bans the cluster, a deploy host, or an address from which
/// somebody has signed in during the last twelve hours.
#[derive(Deserialize, JsonSchema)]
#[serde(default)]
pub struct Settings {
    /// More addresses and subnets that are never banned.
    #[schemars(extend("x-commas" = true))]
    fail2ban_ignore: Vec<String>,
    /// How many failures within ten minutes lead to a ban.
    #[schemars(range(min = 1))]
    fail2ban_max_failures: u32,
    /// How long a ban lasts.
    #[schemars(range(min = 1), extend("x-unit" = "seconds"))]
    fail2ban_ban_time: u32,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            fail2ban_ignore: Vec::new(),
            fail2ban_max_failures: 50,
            fail2ban_ban_time: 3600,
        }
    }
}

impl Settings {
    fn request(&self) -> fail2ban::Args {
        fail2ban::Args {
            ignore: self.fail2ban_ignore.clone(),
            max_failures: self.fail2ban_max_failures,
            ban_time: self.fail2ban_ban_time,
            ..Default::default()
        }
    }
}

impl Service for Fail2ban {
    const ROLE: &str = "fail2ban";
    const SWITCH: Switch = Switch::Groups(&["fail2ban"]);
    type Settings = Settings;

    fn check(settings: &Settings, faults: &mut Faults) {
        fail2ban::check(&settings.request(), faults);
    }

    fn compile(settings: &Settings, node: &Context, manifest: &mut Manifest) -> Compiled {
        let addresses = node.cluster()?.addresses.split(',');
        let request = fail2ban::Args {
            packages: Self::for_image(settings, node)?.packages,
            cluster: addresses.flat_map(str::parse).collect(),
            has_portal: node.runs("portal"),
            ..settings.request()
        };
        manifest.add(Phase::Portal, request).whatever_the_limit();
        Ok(())
    }

    fn for_image(_: &Settings, node: &Context) -> Result<node_service::Args, Lacks> {
        packages(node, |it| it.fail2ban.into())
    }
}
