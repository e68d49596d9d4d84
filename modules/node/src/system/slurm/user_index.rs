//! An index of `/etc/passwd` for Slurm's daemons.
//!
//! They look up every user at each start and reload, and the C library reads the file from its top for each
//! name. With 20,000 users that stops the controller for longer than its clients wait.

use std::fs;
use std::path::Path;

use anyhow::Result;
use muster_protocol::change::Verb;
use muster_protocol::{Program, Task};
use muster_requests::node_facts::Kin;
use muster_requests::node_service::{Args, File, Unit, UnitState};

use crate::system::host::family;
use crate::system::{packages, service};

/// Below this many users, the look-ups take less than a second.
const LEAST_USERS: usize = 2000;
/// Only Slurm sees it, since the index lags behind `useradd` and `userdel`.
const NSSWITCH: &str = "/etc/muster/slurm-nsswitch.conf";
const INDEX: &str = "/var/lib/misc/passwd.db";
const DAEMONS: [&str; 2] = ["slurmdbd", "slurmctld"];

pub fn converge(task: &mut Task) -> Result<()> {
    let passwd = String::from_utf8_lossy(&task.foreseen.read("/etc/passwd")?).into_owned();
    let mut is_wanted = passwd.lines().count() >= LEAST_USERS && family::kin() == Kin::Debian;
    if is_wanted && let Err(error) = packages::install(&["libnss-db".into()], task) {
        task.warn(format!(
            "With this many users, Slurm reloads slowly without libnss-db: {error:#}"
        ));
        is_wanted = false;
    }
    if !is_wanted && !Path::new(NSSWITCH).exists() {
        return Ok(());
    }
    let modified = |path| fs::metadata(path).and_then(|it| it.modified()).ok();
    let is_behind =
        modified(INDEX) <= modified("/etc/passwd") || task.foreseen.get("/etc/passwd").is_some();
    if is_wanted && is_behind {
        task.record(Verb::Update.of(INDEX));
        if !task.check_mode {
            build(&passwd)?;
        }
    }
    let nsswitch = fs::read_to_string("/etc/nsswitch.conf")?.replace("\npasswd:", "\npasswd: db ");
    let drop_in = format!(
        "# Written by Muster.\n[Service]\nBindReadOnlyPaths={NSSWITCH}:/etc/nsswitch.conf\n"
    );
    let drop_ins = DAEMONS.map(|name| {
        let path = format!("/etc/systemd/system/{name}.service.d/muster-users.conf");
        File::if_any(path, is_wanted.then_some(&drop_in), 0o644)
    });
    let [slurmdbd, slurmctld] = DAEMONS.map(|name| Unit::new(name.into(), UnitState::Unchanged));
    let service = Args {
        name: "slurm_users".into(),
        files: drop_ins
            .into_iter()
            .chain([File::if_any(NSSWITCH, is_wanted.then_some(nsswitch), 0o644)])
            .collect(),
        units: vec![
            Unit {
                port: Some(6819),
                ..slurmdbd
            },
            slurmctld,
        ],
        ..Default::default()
    };
    service::converge(service, task).map(drop)
}

/// libnss-db finds a user under `.NAME` and `=UID`. It is given no list to go through, so each user is listed once.
fn build(passwd: &str) -> Result<()> {
    let mut seen = std::collections::HashSet::new();
    let entries = passwd.lines().flat_map(|line| {
        let mut fields = line.split(':');
        let keys = [
            fields.next().map(|it| format!(".{it}")),
            fields.nth(1).map(|it| format!("={it}")),
        ];
        keys.into_iter().flatten().map(move |key| (key, line))
    });
    let first_of_each = entries.filter(|(key, _)| seen.insert(key.clone()));
    let input = String::from_iter(first_of_each.map(|(key, line)| format!("{key} {line}\n")));
    let staged = format!("{INDEX}.new");
    fs::remove_file(&staged).ok();
    Program::new("makedb")
        .args(["--quiet", "--output", &staged, "-"])
        .input(input)
        .run()?;
    fs::set_permissions(&staged, std::os::unix::fs::PermissionsExt::from_mode(0o644))?;
    Ok(fs::rename(staged, INDEX)?)
}

/// A program that looks users up as the daemons do.
pub fn program(name: &str) -> Program {
    match Path::new(NSSWITCH).exists() {
        true => Program::new("unshare")
            .args([
                "--mount",
                "sh",
                "-c",
                r#"mount --bind "$0" /etc/nsswitch.conf && exec "$@""#,
            ])
            .args([NSSWITCH, name]),
        false => Program::new(name),
    }
}
