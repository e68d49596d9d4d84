use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use muster_converge::cluster::block_on;
use muster_converge::shell::Shell;
use muster_planner::resolved;
use muster_protocol::{Module, Secret, Task};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::backup::{self, Header};
use crate::connect;

pub struct ClusterBackup;

/// Write the cluster's secrets, Slurm's state and the accounting database to one encrypted file.
///
/// It changes nothing in the cluster, and jobs run on. The homes are not in it.
#[derive(Deserialize, JsonSchema)]
pub struct Args {
    /// The file, which must not exist. A relative path starts at the environment. Default: a new one in its `backups/`.
    path: Option<String>,
    /// At least 12 characters. Default: it is asked for.
    passphrase: Option<Secret>,
}

#[derive(Serialize, JsonSchema)]
pub struct Written {
    /// The file.
    path: PathBuf,
}

impl Module for ClusterBackup {
    const NAME: &str = "cluster_backup";
    const EXAMPLES: &str = r#"
- name: Back the cluster up
  muster.hpc.cluster_backup:
    passphrase: "{{ backup_passphrase }}"
  run_once: true
  delegate_to: localhost
"#;
    type Args = Args;
    type Output = Written;

    fn run(args: Args, task: &mut Task) -> Result<Written> {
        let (cluster, observed) = block_on(connect::observed())?;
        let (spec, access) = (&cluster.spec, &cluster.access);
        let owned = &observed.owned_by(&spec.mark);
        let control = owned.controller().filter(|it| it.is_in_service());
        let control =
            control.context("Control is not in service, so there is nothing to back up.")?;
        let header = Header::now(spec.name());
        let default = format!("backups/{}-{}.tar.gz.age", spec.name(), header.time);
        let path = cluster
            .environment
            .path(args.path.as_ref().unwrap_or(&default));
        ensure!(
            !path.exists(),
            "backup_file: {} exists, and stays as it is; name another file",
            path.display()
        );
        task.change();
        if !task.check_mode {
            let passphrase = backup::passphrase(args.passphrase, true)?;
            backup::write(
                &Shell { owned, access },
                control,
                &resolved::state_dir(spec),
                &header,
                &path,
                passphrase,
            )?;
            if args.path.is_none() {
                std::fs::write(path.with_file_name(".gitignore"), "*\n")?;
            }
        }
        Ok(Written { path })
    }
}
