//! Whose packages of Slurm a host has.

use schemars::JsonSchema;
use serde::Deserialize;

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Packages {
    /// On Debian and Ubuntu, `schedmd` installs the `slurm-smd` packages, from a repository in `site_network_repositories`. It may differ by host.
    pub slurm_packages: Maker,
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Maker {
    #[default]
    Distribution,
    Schedmd,
}
