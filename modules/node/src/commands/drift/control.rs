//! What a node asks of control between runs, and control's answers.

use std::env;
use std::net::IpAddr;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use muster_requests::cluster_nodes::Missed;
use muster_requests::drift::{Link, Report, Settings};
use muster_requests::node_manifest::digest;
use serde::{Deserialize, Serialize};

use crate::modules::care::cluster_nodes::{Ledger, note};
use crate::modules::cluster::cluster_record;
use crate::system::host::munge;

#[derive(Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Question {
    News { host: String },
    CaughtUp { host: String, digest: String },
    Report(Report),
}

#[derive(Default, Deserialize, Serialize)]
pub struct News {
    /// A run holds the lease, and may have stopped or unmounted something on purpose.
    pub is_leased: bool,
    /// That run has yet to say what the nodes that are away have missed.
    pub is_applying: bool,
    pub missed: Option<Missed>,
}

pub fn ask(settings: &Settings, question: Question) -> Result<News> {
    match &settings.link {
        Link::IsControl { state_dir } => answer(state_dir.as_ref(), question, None),
        Link::Munge(control) => munge::ask(*control, &question).context("control cannot be asked"),
        Link::None => Ok(News::default()),
    }
}

pub fn serve(settings: &Settings) -> Result<()> {
    let Link::IsControl { state_dir } = &settings.link else {
        bail!("this is not the control node");
    };
    let peer = env::var("REMOTE_ADDR")?.parse()?;
    munge::serve(|question| answer(state_dir.as_ref(), question, Some(peer)))
}

/// Control itself is no `peer`, and misses no run.
fn answer(state_dir: &Path, question: Question, peer: Option<IpAddr>) -> Result<News> {
    let missed = |host: &str| -> Result<Option<(Ledger, Missed)>> {
        let Some(peer) = peer else {
            return Ok(None);
        };
        let ledger = Ledger::open(state_dir)?.context("the state volume is not mounted")?;
        let missed = ledger.missed(host)?;
        ensure!(
            missed.iter().all(|it| it.address == peer),
            "{peer} is not the address of {host}"
        );
        Ok(missed.map(|it| (ledger, it)))
    };
    match question {
        Question::News { host } => {
            // In this order, since a run leaves the manifests before it is recorded.
            let (is_leased, is_applying) = cluster_record::run_under_way(state_dir)?;
            let missed = missed(&host)?.map(|(_, it)| it);
            return Ok(News {
                is_leased,
                is_applying,
                missed,
            });
        }
        Question::CaughtUp {
            host,
            digest: applied,
        } => {
            if let Some((ledger, _)) =
                missed(&host)?.filter(|(_, it)| digest(&it.manifest) == applied)
            {
                ledger.note_caught_up(&host, applied)?;
            }
        }
        Question::Report(report) => note(&report)?,
    }
    Ok(News::default())
}
