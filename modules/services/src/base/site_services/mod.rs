mod clashes;

use std::collections::{BTreeMap, BTreeSet};

use muster_protocol::faults::Faults;
use muster_requests::node_service::{self, Belongings, Directory, File, Line, Npm, Python, Unit};
use muster_requests::repositories::Repository;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::checks::under_variables;
use crate::context::{Context, Lacks};
use crate::manifest::{Manifest, Phase};
use crate::service::{Compiled, Service};
pub(crate) use clashes::Owners;

pub struct SiteServices;

/// A site's own packages, files and units.
///
/// They come after the shares and the users, and before Slurm's daemons start. What leaves the list, or one of its
/// entries, is taken away: a unit that it started is stopped, and a file or a line goes back to what the node had
/// before. Packages stay.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Settings {
    /// The list may differ by group or host. Shares belong in `nfs_shares`, and volumes in `node_volumes`.
    site_services: Vec<SiteService>,
}

/// Those arguments of the module `node_service` that are a site's to choose.
#[derive(Deserialize, JsonSchema)]
struct SiteService {
    /// Of letters, digits, `-` and `_`.
    name: String,
    /// Packages to install when they are missing.
    #[serde(default)]
    packages: Vec<String>,
    /// Repositories with pinned keys. One is added only for a package that no configured repository offers, and never
    /// under `site_network_only_these`. It then stays.
    #[serde(default)]
    repositories: Vec<Repository>,
    /// First install the headers of the kernel that runs and of the next boot's, for a package that builds a driver.
    #[serde(default)]
    kernel_headers: bool,
    /// A Python environment, which is made after the packages.
    python: Option<Python>,
    /// A folder of Node.js packages, which is made after the packages.
    npm: Option<Npm>,
    /// System accounts to make when they are missing.
    #[serde(default)]
    accounts: Vec<String>,
    /// Directories to make.
    #[serde(default)]
    directories: Vec<Directory>,
    /// Files to write or remove. Missing folders above them are made.
    #[serde(default)]
    files: Vec<File>,
    /// Lines that other packages' files must have. One that is missing is added at the end.
    #[serde(default)]
    lines: Vec<Line>,
    /// systemd units, in the order in which they start. Those that are to stop do so first.
    #[serde(default)]
    units: Vec<Unit>,
    /// A command that runs when the entry goes, after its units have stopped and before its files are taken away.
    #[serde(default)]
    on_retire: Vec<String>,
}

impl SiteService {
    fn request(&self) -> node_service::Args {
        node_service::Args {
            name: self.name.clone(),
            packages: self.packages.clone(),
            repositories: self.repositories.clone(),
            kernel_headers: self.kernel_headers,
            python: self.python.clone(),
            npm: self.npm.clone(),
            accounts: self.accounts.clone(),
            directories: self.directories.clone(),
            files: Vec::from_iter(self.files.iter().cloned().map(runnable)),
            lines: self.lines.clone(),
            units: self.units.clone(),
            on_retire: self.on_retire.clone(),
            optional: true,
            keep_originals: true,
            ..Default::default()
        }
    }
}

/// The kernel starts no script that has a byte order mark or Windows line ends. Other files may need theirs.
fn runnable(mut file: File) -> File {
    let text = (file.content.as_deref()).map(|it| it.trim_start_matches('\u{feff}'));
    if let Some(script) = text.filter(|it| it.starts_with("#!")) {
        file.content = Some(script.replace("\r\n", "\n"));
    }
    file
}

impl Settings {
    pub(crate) fn belongings(&self) -> Belongings {
        Belongings::of(&self.requests())
    }

    fn requests(&self) -> Vec<node_service::Args> {
        Vec::from_iter(self.site_services.iter().map(SiteService::request))
    }
}

/// Apart from the names of Muster's own.
fn record_of(name: &str) -> String {
    format!("site-{name}")
}

impl Service for SiteServices {
    const ROLE: &str = "site_services";
    type Settings = Settings;

    fn check(settings: &Settings, faults: &mut Faults) {
        let (mut names, mut owners) = (BTreeSet::new(), BTreeMap::new());
        for (index, service) in settings.site_services.iter().enumerate() {
            let at = format!("site_services[{index}]");
            under_variables(&[("", &format!("{at}."))], faults, |faults| {
                node_service::check(&service.request(), faults)
            });
            if !names.insert(&service.name) {
                faults.add(format!("{at}.name"), "it is listed twice; keep one");
            }
            for (place, file) in service.files.iter().enumerate() {
                let owner = *owners.entry(&file.path).or_insert(index);
                if owner != index {
                    faults.add(
                        format!("{at}.files[{place}].path"),
                        format!("site_services[{owner}] has this file too; keep one"),
                    );
                }
            }
        }
    }

    fn compile(settings: &Settings, _: &Context, manifest: &mut Manifest) -> Compiled {
        let all = settings.requests();
        for service in &all {
            let recorded = node_service::Args {
                name: record_of(&service.name),
                spared: Belongings::of(all.iter().filter(|it| it.name != service.name)),
                ..service.clone()
            };
            manifest.add(Phase::Services, recorded);
        }
        Ok(())
    }

    fn for_image(settings: &Settings, _: &Context) -> Result<node_service::Args, Lacks> {
        let services = settings.site_services.iter();
        Ok(node_service::Args {
            repositories: (services.clone().flat_map(|it| it.repositories.clone())).collect(),
            kernel_headers: services.clone().any(|it| it.kernel_headers),
            packages: services.flat_map(|it| it.packages.clone()).collect(),
            ..Default::default()
        })
    }

    fn records(settings: &Settings, _: &Context) -> Vec<String> {
        Vec::from_iter(settings.site_services.iter().map(|it| record_of(&it.name)))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_a_script_loses_its_windows_line_ends() {
        for (saved, written) in [
            ("\u{feff}#!/bin/sh\r\ntrue\r\n", "#!/bin/sh\ntrue\n"),
            ("#!/bin/sh\r\ntrue", "#!/bin/sh\ntrue"),
            ("\u{feff}a,b\r\n", "\u{feff}a,b\r\n"),
        ] {
            let entry = json!({"name": "one", "files": [{"path": "/opt/one", "content": saved}]});
            let request = SiteService::deserialize(entry).unwrap().request();
            assert_eq!(request.files[0].content.as_deref(), Some(written));
        }
    }
}
