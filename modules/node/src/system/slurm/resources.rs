//! Makes the database know the resources that Slurm is to count, such as `gres/gpu` or `license/matlab`.
//!
//! The controller would add them as it starts, but that is too late. A limit on one is refused until then. And up to
//! Slurm 25.11, a controller that adds one writes past the end of its accounts' usage, and later aborts, which loses the
//! newest jobs. `sacctmgr` cannot add one, so it goes into the table as slurmdbd would put it there.

use std::collections::BTreeSet;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use muster_protocol::Program;
use muster_requests::text::is_plain;

use super::sacctmgr::Sacctmgr;

const LONGEST_START: Duration = Duration::from_secs(120);

fn known(sacctmgr: &Sacctmgr) -> Result<BTreeSet<String>> {
    let listed = sacctmgr.show(&["tres"], ["Type", "Name"])?;
    let names = listed
        .iter()
        .map(|[kind, name]| format!("{kind}/{name}").to_lowercase());
    Ok(names.collect())
}

pub fn add<'a>(sacctmgr: &Sacctmgr, names: impl IntoIterator<Item = &'a str>) -> Result<()> {
    let named = names
        .into_iter()
        .filter(|it| it.contains('/') && is_plain(it, "-_.:+@/"));
    let mut wanted = BTreeSet::from_iter(named.map(str::to_lowercase));
    // Slurm counts these wherever it counts GPUs.
    if wanted.contains("gres/gpu") {
        wanted.extend(["gres/gpumem", "gres/gpuutil"].map(String::from));
    }
    if wanted.is_empty() {
        return Ok(());
    }
    let missing = &wanted - &known(sacctmgr)?;
    let rows = missing.iter().filter_map(|it| it.split_once('/'));
    let rows =
        Vec::from_iter(rows.map(|(kind, name)| format!("(UNIX_TIMESTAMP(), '{kind}', '{name}')")))
            .join(", ");
    if rows.is_empty() {
        return Ok(());
    }
    // slurmdbd reads the table as it starts. It is stopped first, so that a run that is killed never leaves it stale.
    let insert = format!(
        "INSERT INTO tres_table (creation_time, type, name) VALUES {rows} ON DUPLICATE KEY UPDATE deleted = 0"
    );
    let slurmdbd = |verb: &str| Program::new("systemctl").args([verb, "slurmdbd"]).run();
    slurmdbd("stop")?;
    let inserted = Program::new("mariadb")
        .args(["--execute", &insert, "slurm_acct_db"])
        .run();
    slurmdbd("start")
        .and(inserted)
        .context("cannot add the resources to Slurm's database")?;
    let deadline = Instant::now() + LONGEST_START;
    loop {
        match known(sacctmgr) {
            Err(_) if Instant::now() < deadline => thread::sleep(Duration::from_millis(100)),
            answer => return answer.map(drop),
        }
    }
}
