use muster_protocol::faults::Faults;
use muster_requests::etc_hosts;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::checks::under_variables;
use crate::context::Context;
use crate::manifest::{Manifest, Phase};
use crate::service::{Compiled, Service};

pub struct EtcHosts;

/// Every node's name in `/etc/hosts`.
///
/// Under `--limit`, the nodes outside the limit get the new table too.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Settings {
    /// More lines, in the syntax of a hosts file.
    etc_hosts_extra_hosts: String,
}

impl Settings {
    fn request(&self) -> etc_hosts::Args {
        etc_hosts::Args {
            extra: self.etc_hosts_extra_hosts.clone(),
            ..Default::default()
        }
    }
}

impl Service for EtcHosts {
    const ROLE: &str = "etc_hosts";
    type Settings = Settings;

    fn check(settings: &Settings, faults: &mut Faults) {
        under_variables(&[("extra", "etc_hosts_extra_hosts")], faults, |faults| {
            etc_hosts::check(&settings.request(), faults)
        });
    }

    fn compile(settings: &Settings, node: &Context, manifest: &mut Manifest) -> Compiled {
        let table = node.cluster()?.etc_hosts.as_str();
        let step = manifest.add(Phase::System, settings.request());
        // Every node gets the table, so it is copied as one text, which the module reads as a list.
        step.whatever_the_limit().entry.args["hosts"] = table.into();
        Ok(())
    }
}
