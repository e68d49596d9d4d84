//! SELinux, where it is on: the labels of files, and what it has denied.

use std::path::Path;

use anyhow::Result;
use muster_protocol::change::Verb;
use muster_protocol::{Program, Task};
use muster_requests::node_facts::Kin;

use crate::system::host::family;

const MOST_DENIALS: usize = 10;

pub fn is_enabled() -> bool {
    Program::new("selinuxenabled").run().is_ok()
}

/// Whether it is on, in a distribution whose policy Muster knows.
pub fn is_in_use() -> bool {
    match family::kin() {
        Kin::Debian => false,
        Kin::Enterprise => is_enabled(),
    }
}

/// A new file has its folder's label, which may not be the policy's for it.
pub fn relabel(path: &Path) -> Result<()> {
    match is_in_use() && path.exists() {
        true => restorecon(&["-R"], path).map(drop),
        false => Ok(()),
    }
}

/// Labels all that is in a folder, if the folder itself lacks the policy's label. That is so for a new file system, for
/// one that a node without SELinux has filled, and for a folder that was moved into place.
pub fn mend_labels(folder: &Path, task: &mut Task) -> Result<()> {
    if !is_in_use() || !restorecon(&["-n", "-v"], folder)?.contains("Would relabel") {
        return Ok(());
    }
    task.record(Verb::Update.of(format_args!("the SELinux labels of {}", folder.display())));
    if task.check_mode {
        return Ok(());
    }
    // The folder itself goes last, so that a run that is cut off is finished by the next.
    Program::new("find")
        .arg(folder.join(""))
        .args(["-mindepth", "1", "-maxdepth", "1"])
        .args(["-exec", "restorecon", "-R", "-i", "--", "{}", "+"])
        .run()?;
    restorecon(&[], folder).map(drop)
}

fn restorecon(options: &[&str], path: &Path) -> Result<String> {
    let program = Program::new("restorecon").args(options);
    program.arg("--").arg(path).run()
}

/// What to add to the message of a service that has failed. It is empty when nothing was denied.
pub fn explain_failure() -> String {
    if !is_in_use() {
        return String::new();
    }
    // Without auditd, the denials are in the journal.
    let sources = [
        Program::new("ausearch")
            .args(["--input-logs", "--raw", "--start", "recent"])
            .args(["--message", "AVC,USER_AVC"]),
        Program::new("journalctl")
            .args(["--quiet", "--since=-10min", "--output=cat"])
            .args(["_TRANSPORT=audit", "_TRANSPORT=kernel"]),
    ];
    let log = sources.map(|it| it.run().unwrap_or_default()).join("\n");
    match denials(&log).join("\n  ") {
        none if none.is_empty() => none,
        denials => format!(
            "\nSELinux has denied this on the node in the last ten minutes:\n  {denials}\n\
             If that is the cause, `system_selinux: permissive` lets the service run, and still logs each denial."
        ),
    }
}

/// The latest that were enforced, each once.
fn denials(log: &str) -> Vec<String> {
    const FIELDS: [&str; 8] = [
        "comm", "name", "path", "src", "dest", "scontext", "tcontext", "tclass",
    ];
    let enforced = log.lines().filter(|line| !line.contains("permissive=1"));
    let all = enforced.filter_map(|line| {
        let (_, denial) = line.split_once("avc:  denied  ")?;
        let (access, fields) = denial.split_once('}')?;
        let is_shown = |field: &&str| {
            field
                .split_once('=')
                .is_some_and(|(key, _)| FIELDS.contains(&key))
        };
        let fields = Vec::from_iter(fields.split_whitespace().filter(is_shown));
        Some(format!("{access}}} {}", fields.join(" ")))
    });
    let mut latest = Vec::new();
    for denial in all.rev() {
        if latest.len() < MOST_DENIALS && !latest.contains(&denial) {
            latest.insert(0, denial);
        }
    }
    latest
}

#[cfg(test)]
mod tests {
    use super::*;

    fn line(pid: usize, name: &str, permissive: u8) -> String {
        format!(
            "type=AVC msg=audit(1767225600.{pid}:7): avc:  denied  {{ read write }} for  pid={pid} comm=\"mariadbd\" \
             name=\"{name}\" dev=\"vdb\" ino=128 scontext=system_u:system_r:mysqld_t:s0 \
             tcontext=system_u:object_r:unlabeled_t:s0 tclass=dir permissive={permissive}\n"
        )
    }

    #[test]
    fn an_enforced_denial_is_shown_once_without_what_differs_each_time() {
        let log = [
            line(1, "/", 0),
            line(2, "only-logged", 1),
            "avc:  granted  { setenforce } for  pid=3\nEXT4-fs (vda1): mounted\n".into(),
            line(4, "/", 0),
        ];
        assert_eq!(
            denials(&log.concat()),
            [
                "{ read write } comm=\"mariadbd\" name=\"/\" scontext=system_u:system_r:mysqld_t:s0 \
                 tcontext=system_u:object_r:unlabeled_t:s0 tclass=dir"
            ]
        );
    }

    #[test]
    fn of_many_denials_the_latest_are_shown() {
        let log = String::from_iter((0..30).map(|it| line(it, &format!("file-{it}"), 0)));
        let shown = denials(&log);
        assert_eq!(shown.len(), MOST_DENIALS);
        assert!(shown[0].contains("file-20") && shown[9].contains("file-29"));
    }
}
