//! The files that Muster keeps in an environment. All are caches: each run writes them again.

use std::collections::BTreeMap;
use std::fs;
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use muster_inventory::fault::Faults;
use muster_inventory::spec::Spec;
use muster_inventory::vars::Provider;
use muster_planner::observed::Owned;
use muster_planner::ownership::Location;
use muster_planner::resolved::HostVars;
use muster_planner::ssh::{self, Access};
use serde_json::{Value, json};

use crate::deploy_key;

const HEADER: &str =
    "# Written by Muster at each run. It is a cache: do not edit it, and do not commit it.\n";

pub struct Environment {
    pub folder: PathBuf,
    pub generated_file: PathBuf,
}

impl Environment {
    /// One that is Muster's alone.
    pub fn at(folder: &Path) -> Self {
        Self {
            folder: folder.to_owned(),
            generated_file: folder.join("inventory/zz-muster.yml"),
        }
    }

    pub fn own_folder(&self) -> PathBuf {
        self.folder.join(".muster")
    }

    pub fn ssh_config(&self) -> PathBuf {
        self.own_folder().join("ssh_config")
    }

    /// A path from the inventory.
    pub fn path(&self, given: &str) -> PathBuf {
        let in_home = given.trim().strip_prefix("~/").zip(std::env::home_dir());
        in_home.map_or_else(
            || self.folder.join(given.trim()),
            |(rest, home)| home.join(rest),
        )
    }

    pub fn access(&self, spec: &Spec) -> Access {
        let private_key = spec.vars.cluster_ssh_private_key_file.as_deref();
        Access {
            known_hosts: self.own_folder().join("known_hosts").display().to_string(),
            private_key: private_key.map(|given| self.path(given).display().to_string()),
            bastion: spec.vars.cluster_bastion.clone(),
        }
    }

    pub fn check_deploy_key(&self, spec: &Spec) -> Faults {
        let path = self
            .access(spec)
            .private_key
            .filter(|_| !spec.is_absent() && spec.vars.cluster_provider != Provider::None);
        path.map_or_else(Faults::default, |path| {
            deploy_key::check(&path, &spec.admin_keys)
        })
    }

    pub fn check_unmoved(&self, now: &Location) -> Result<()> {
        let text = fs::read_to_string(&self.generated_file).unwrap_or_default();
        let generated: Value =
            serde_json::from_str(text.trim_start_matches(HEADER)).unwrap_or_default();
        match serde_json::from_value(generated["cluster"].clone()) {
            Ok(last) => {
                Ok(now.check_unmoved(&last, &Location::advice_to_forget(&self.generated_file))?)
            }
            Err(_) => Ok(()),
        }
    }

    pub fn write_ssh_files(&self, owned: &Owned, access: &Access) -> Result<()> {
        write(&self.own_folder().join(".gitignore"), "*\n")?;
        write(
            Path::new(&access.known_hosts),
            &ssh::known_hosts(owned.servers.values().copied(), access),
        )?;
        write(&self.ssh_config(), &ssh::config(owned, access)).map(drop)
    }

    /// Returns whether it changed. An environment without servers has no such file.
    pub fn write_generated(
        &self,
        cluster: Option<&Location>,
        hosts: &BTreeMap<String, HostVars>,
    ) -> Result<bool> {
        let hosts_file = self.own_folder().join("hosts.json");
        if cluster.is_none() {
            let existed = self.generated_file.exists();
            for path in [&self.generated_file, &hosts_file]
                .into_iter()
                .filter(|it| it.exists())
            {
                fs::remove_file(path)?;
            }
            return Ok(existed);
        }
        // Ansible reads the inventory's file as YAML first, which for thousands of hosts would take seconds.
        let hosts_changed = write(&hosts_file, &serde_json::to_string(hosts)?)?;
        let generated = json!({"plugin": "muster.hpc.generated", "format": 2, "cluster": cluster});
        Ok(write(&self.generated_file, &format!("{HEADER}{generated:#}\n"))? || hosts_changed)
    }
}

/// In one step, since another run may be reading it. Returns whether it changed.
fn write(path: &Path, text: &str) -> Result<bool> {
    if fs::read(path).is_ok_and(|old| old == text.as_bytes()) {
        return Ok(false);
    }
    let replace = || -> Result<()> {
        let folder = path.parent().context("it is not a file")?;
        fs::create_dir_all(folder)?;
        // The leading dot hides it from Ansible meanwhile.
        let mut staged = tempfile::Builder::new();
        let mut staged = staged
            .prefix(".")
            .permissions(fs::Permissions::from_mode(0o644))
            .tempfile_in(folder)?;
        staged.write_all(text.as_bytes())?;
        Ok(staged.persist(path).map(drop)?)
    };
    replace().with_context(|| {
        format!(
            "cannot write {}; the environment must be writable",
            path.display()
        )
    })?;
    Ok(true)
}
