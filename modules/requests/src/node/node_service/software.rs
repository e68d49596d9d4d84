//! A service's packages.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use muster_protocol::Secret;
use muster_slurm::release::Release;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::text::{is_one_line, is_plain};

#[derive(Clone, Default, Deserialize, Serialize, JsonSchema)]
pub struct Python {
    /// Its folder.
    pub path: PathBuf,
    /// The Python that makes it.
    pub interpreter: String,
    /// What pip installs, each such as `numpy>=2`. One that is no longer listed stays.
    pub requirements: Vec<String>,
    /// Let users add packages with `pip install`, which go into their homes.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub user_packages: bool,
}

#[derive(Clone, Default, Deserialize, Serialize, JsonSchema)]
pub struct Npm {
    /// The folder. The packages' programs are in its `node_modules/.bin`.
    pub path: PathBuf,
    /// What npm installs, each such as `configurable-http-proxy@5`. Their install scripts are not run.
    pub packages: Vec<String>,
}

#[derive(Clone, Deserialize, Serialize, JsonSchema)]
pub struct Conda {
    /// The folder. The packages' programs are in its `bin`.
    pub path: PathBuf,
    /// A Python that has `py-rattler`, which installs them.
    pub python: String,
    /// The channel's name or URL.
    pub channel: Secret,
    /// Each such as `code-server>=4`.
    pub packages: Vec<String>,
}

/// By package.
pub type Versions = BTreeMap<String, String>;

#[derive(Clone, Default, Deserialize, Serialize, JsonSchema)]
pub struct Ceiling {
    /// The package's name.
    pub package: String,
    /// The peer's version of it. Its first two numbers are the release. Without it there is no limit.
    pub version: Option<String>,
    /// The peer's name.
    pub peer: String,
}

impl Ceiling {
    pub fn check(&self, versions: &Versions) -> Result<()> {
        let Self { package, peer, .. } = self;
        let Some((own, limit)) = versions.get(package).zip(self.version.as_ref()) else {
            return Ok(());
        };
        if let Some((release, peers)) = Release::of(own).zip(Release::of(limit)) {
            ensure!(
                release <= peers,
                "{package} {own} is newer than {peer}'s {limit}, which cannot serve it; upgrade {peer} first"
            );
            let oldest = peers.oldest_understood();
            ensure!(
                release >= oldest,
                "{package} {own} is too old for {peer}'s {limit}, which serves {oldest} at the oldest; upgrade this node"
            );
        }
        Ok(())
    }
}

#[derive(Clone, Deserialize, Serialize, JsonSchema)]
pub struct Succession {
    /// The package of Slurm's.
    pub package: String,
    /// The file that has the version which last ran. Without it there is no limit.
    pub last_version_file: PathBuf,
}

pub fn is_package_name(name: &str) -> bool {
    name.starts_with(|c: char| c.is_ascii_alphanumeric()) && is_plain(name, "+-._")
}

/// Whether pip takes it for a package, and not for an option.
pub fn is_requirement(text: &str) -> bool {
    text.trim().starts_with(|c: char| c.is_ascii_alphanumeric()) && is_one_line(text.trim())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_node_is_of_a_release_that_its_controller_serves() {
        let ceiling = Ceiling {
            package: "slurmd".into(),
            version: Some("24.11.5-4".into()),
            peer: "control".into(),
        };
        let fits = |version: &str| {
            ceiling
                .check(&[("slurmd".into(), version.into())].into())
                .is_ok()
        };
        assert!(fits("24.11.7-1") && fits("24.05.8") && fits("1:23.11.1"));
        assert!(!fits("25.05.0-1") && !fits("22.05.8"));
    }
}
