//! A former guest's crontab, which would otherwise run as the new guest of that name.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use muster_protocol::Task;
use muster_protocol::change::Verb;

/// Debian's, and that of the distributions with rpm.
const SPOOLS: [&str; 2] = ["/var/spool/cron/crontabs", "/var/spool/cron"];

/// cron skips a file whose name begins with a dot.
pub fn set_aside(names: &[String], task: &mut Task) -> Result<()> {
    for (name, spool) in names
        .iter()
        .flat_map(|name| SPOOLS.map(|it| (name, Path::new(it))))
    {
        let crontab = spool.join(name);
        if crontab.is_file() {
            task.record(Verb::Move.of(format_args!("aside the crontab of the former {name}")));
            if !task.check_mode {
                let moved = fs::rename(&crontab, spool.join(format!(".former-{name}")));
                moved.with_context(|| format!("cannot set {crontab:?} aside"))?;
            }
        }
    }
    Ok(())
}
