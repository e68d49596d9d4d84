//! The `node_folder` module.

use std::fs;

use anyhow::{Context, Result, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use muster_protocol::change::Verb;
use muster_protocol::failure::Failure;
use muster_protocol::{Module, Program, Task};
use muster_requests::node_folder::{Args, Packed};

pub struct NodeFolder;

impl Module for NodeFolder {
    const NAME: &str = "node_folder";
    const EXAMPLES: &str = "
- name: Read a folder
  muster.hpc.node_folder:
    path: /var/lib/example
  no_log: true
  register: kept
";
    type Args = Args;
    type Output = Packed;

    fn run(args: Args, task: &mut Task) -> Result<Packed> {
        let (path, exists) = (&args.path, args.path.exists());
        ensure!(
            path.is_absolute() && path.components().count() > 3,
            Failure::input("path: give a service's own folder")
        );
        let Some(archive) = args.archive else {
            if !exists {
                return Ok(Packed { archive: None });
            }
            let packed = Program::new("tar")
                .args(["--create", "--gzip", "--directory"])
                .arg(path)
                .arg(".")
                .output()?;
            // 1 is a file that changed meanwhile.
            ensure!(
                matches!(packed.status.code(), Some(0 | 1)),
                "cannot read {}",
                path.display()
            );
            return Ok(Packed {
                archive: Some(BASE64_STANDARD.encode(packed.stdout).into()),
            });
        };
        if !exists && !args.replace {
            task.record(Verb::Create.of(path.display()));
        }
        if (args.replace || !exists) && !task.check_mode {
            let above = path.parent().context("it has no folder above it")?;
            fs::create_dir_all(above)?;
            let staged = tempfile::tempdir_in(above)?;
            let tar = Program::new("tar")
                .args(["--extract", "--gzip", "--no-same-owner", "--directory"])
                .arg(staged.path());
            tar.input(BASE64_STANDARD.decode(archive.expose())?).run()?;
            let flags = if exists {
                rustix::fs::RenameFlags::EXCHANGE
            } else {
                rustix::fs::RenameFlags::empty()
            };
            rustix::fs::renameat_with(
                rustix::fs::CWD,
                staged.path(),
                rustix::fs::CWD,
                path,
                flags,
            )?;
        }
        Ok(Packed { archive: None })
    }
}
