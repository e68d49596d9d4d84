//! The environment's own files that `basic_users` reads.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use anyhow::{Result, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use muster_converge::environment::Environment;
use muster_requests::node_service::{File, Notify};
use muster_services::base::basic_users::Settings;
use muster_services::settings::Variables;

use crate::dialogue;

/// They cross to the homes' server in one request.
const MOST_HOME_FILES_MIB: u64 = 256;

/// What a teacher's tools leave in the folder. The first two may hold the solutions.
const LEFT_OUT: [&str; 4] = [".git", ".ipynb_checkpoints", "__pycache__", ".DS_Store"];

/// What `basic_users_home_files` puts in the skeleton of the homes' server.
pub fn home_files(
    variables: &Variables,
    server: &str,
    environment: &Environment,
) -> Result<Vec<File>> {
    let settings = variables.read::<Settings>(server).settings;
    let Some(given) = &settings.basic_users_home_files else {
        return Ok(Vec::new());
    };
    let folder = environment.path(given);
    ensure!(
        folder.is_dir(),
        "basic_users_home_files on {server}: {} is no folder; name one",
        folder.display()
    );
    let mut total = 0;
    let listed = dialogue::files_in(&folder)?.into_iter();
    let listed = listed.filter(|(name, _)| {
        !name
            .iter()
            .any(|part| LEFT_OUT.iter().any(|it| part == *it))
    });
    let files = listed.map(|(name, in_clear)| {
        let metadata = folder.join(&name).metadata()?;
        total += metadata.len();
        ensure!(
            total >> 20 < MOST_HOME_FILES_MIB,
            "basic_users_home_files on {server}: every home would get over {MOST_HOME_FILES_MIB} MiB; put large files on a share"
        );
        Ok(File {
            content: None,
            content_base64: Some(BASE64_STANDARD.encode(fs::read(in_clear)?).into()),
            notify: Notify::Nothing,
            ..File::new(Path::new("/etc/skel").join(name), "", metadata.permissions().mode() & 0o777)
        })
    });
    files.collect()
}
