//! The `login_limits` module.

use std::fs;

use anyhow::Result;
use muster_protocol::change::{Change, Verb};
use muster_protocol::{Module, Nothing, Task};
use muster_requests::login_limits::{Args, Limits};
use muster_requests::node_service::{self, File};

use crate::system::host::owners;
use crate::system::{service, systemd};

const SLICES: &str = "/sys/fs/cgroup/user.slice";

pub struct LoginLimits;

impl Module for LoginLimits {
    const NAME: &str = "login_limits";
    const EXAMPLES: &str = "
- name: Keep room for everybody
  muster.hpc.login_limits:
    admin_user: muster
    limits: {memory: 8G, cpus: 4, tasks: 4096}
";
    type Args = Args;
    type Output = Nothing;

    fn run(args: Args, task: &mut Task) -> Result<Nothing> {
        let exempt = [0, owners::access(&args.admin_user, None, 0)?.uid];
        let harms = args
            .limits
            .memory
            .filter(|it| *it > 0)
            .map_or_else(Vec::new, |mib| harms(mib, &exempt));
        harms.iter().try_for_each(|it| task.permit(it))?;
        // One user's own file hides that of all users, which has the same name.
        let file = |uid: String, text: &str| {
            let path = format!("/etc/systemd/system/user-{uid}.slice.d/50-muster.conf");
            File::new(
                path,
                format!("# Written by Muster from login_limits.\n[Slice]\n{text}"),
                0o644,
            )
        };
        let mut files = Vec::from_iter(exempt.map(|uid| file(uid.to_string(), "")));
        files.dedup_by(|a, b| a.path == b.path);
        files.push(file(String::new(), &settings(args.limits)));
        service::converge(
            node_service::Args {
                name: Self::NAME.into(),
                optional: true,
                files,
                ..Default::default()
            },
            task,
        )?;
        // It puts them into force for those who are logged in.
        if task.has_changed() && !task.check_mode {
            systemd::reload_later()?;
        }
        harms.into_iter().for_each(|it| task.record(it));
        Ok(Nothing {})
    }
}

fn settings(limits: Limits) -> String {
    let lines = [
        limits
            .memory
            .filter(|it| *it > 0)
            .map(|mib| format!("MemoryMax={mib}M\n")),
        limits
            .cpus
            .filter(|it| *it > 0)
            .map(|cpus| format!("CPUQuota={}%\n", 100 * u64::from(cpus))),
        limits
            .tasks
            .filter(|it| *it > 0)
            .map(|tasks| format!("TasksMax={tasks}\n")),
    ];
    lines.into_iter().flatten().collect()
}

/// Linux ends processes at once to get a user below a new limit. Files in the cache do not count, since it can drop them.
fn harms(limit_mib: u64, exempt: &[u32]) -> Vec<Change> {
    let slices = fs::read_dir(SLICES).into_iter().flatten().flatten();
    let over = slices.filter_map(|slice| {
        let uid: u32 = slice
            .file_name()
            .to_str()?
            .strip_prefix("user-")?
            .strip_suffix(".slice")?
            .parse()
            .ok()?;
        let figures = fs::read_to_string(slice.path().join("memory.stat")).ok()?;
        let held = figures
            .lines()
            .filter_map(|line| line.strip_prefix("anon ").or(line.strip_prefix("shmem ")));
        let bytes: u64 = held.filter_map(|it| it.parse::<u64>().ok()).sum();
        (bytes >> 20 > limit_mib && !exempt.contains(&uid)).then_some(uid)
    });
    over.map(|uid| {
        Verb::Stop.of(format_args!(
            "processes of the uid {uid}, who has more memory than login_limits allows"
        ))
    })
    .collect()
}
