//! `muster drift`: the node compares itself with its last manifest, and catches up on the runs that it has missed.

mod control;

use std::fs;
use std::io::ErrorKind;
use std::path::Path;
use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use muster_requests::cluster_nodes::Missed;
use muster_requests::drift::{GATE, Mode, Report, SETTINGS, Settings};
use muster_requests::node_manifest::digest;

use crate::modules::Manifest as Modules;
use crate::modules::care::drift::{self, Applied, PAUSED};
use crate::system::files::generation;
use crate::system::files::kept_manifest::{self, Kept};
use control::{News, Question, ask};

const SHORTEST_PAUSE: Duration = Duration::from_millis(200);
const LONGEST_PAUSE: Duration = Duration::from_secs(5);

fn settings() -> Result<Settings> {
    let read = || anyhow::Ok(serde_json::from_slice(&fs::read(SETTINGS)?)?);
    read().with_context(|| format!("cannot read {SETTINGS}; run site.yml"))
}

fn is_paused() -> bool {
    Path::new(PAUSED).exists()
}

pub fn run(words: &[&str]) -> Result<String> {
    ensure!(
        rustix::process::geteuid().is_root(),
        "this needs root; run it with sudo"
    );
    let settings = settings()?;
    match words {
        [] => return show(),
        ["check"] => check(&settings)?,
        ["catch-up"] => await_news(&settings)?,
        ["serve"] => control::serve(&settings)?,
        ["pause"] => {
            fs::write(PAUSED, "")?;
            report(&settings, Vec::new());
            return Ok(
                "This node neither checks nor mends itself until `muster drift resume`.\n".into(),
            );
        }
        ["resume"] => {
            remove(PAUSED)?;
            report(&settings, Vec::new());
            check(&settings)?;
            return Ok("This node checks itself again.\n".into());
        }
        _ => bail!("`muster help` lists the commands"),
    }
    Ok(String::new())
}

fn remove(path: &str) -> Result<()> {
    match fs::remove_file(path) {
        Err(error) if error.kind() != ErrorKind::NotFound => Err(error.into()),
        _ => Ok(()),
    }
}

fn show() -> Result<String> {
    let differences = drift::of_kept_manifest::<Modules>()?;
    ensure!(
        differences.is_empty(),
        "this node has drifted:\n  {}",
        differences.join("\n  ")
    );
    Ok("This node is as the last run left it.\n".into())
}

fn report(settings: &Settings, differences: Vec<String>) {
    differences.iter().for_each(|it| eprintln!("Drift: {it}"));
    let report = Report {
        host: settings.host.clone(),
        is_paused: is_paused(),
        differences,
    };
    if let Err(error) = ask(settings, Question::Report(report)) {
        eprintln!("Nothing is reported, since {error:#}");
    }
}

fn news(settings: &Settings) -> Result<News> {
    ask(
        settings,
        Question::News {
            host: settings.host.clone(),
        },
    )
}

/// At boot, and when the node has been cut off. It asks until control answers.
fn await_news(settings: &Settings) -> Result<()> {
    let (started, mut said) = (Instant::now(), String::new());
    loop {
        let obstacle = match news(settings) {
            Ok(news) if news.is_applying => "a run is changing the cluster".into(),
            Ok(news) => return catch_up(settings, news.missed).map(drop),
            Err(error) => format!("{error:#}"),
        };
        if obstacle != said {
            eprintln!("Waiting, since {obstacle}");
            said = obstacle;
        }
        sleep((started.elapsed() / 10).clamp(SHORTEST_PAUSE, LONGEST_PAUSE));
    }
}

/// Returns whether the node is now behind no run.
fn catch_up(settings: &Settings, missed: Option<Missed>) -> Result<bool> {
    let Some(missed) = missed else {
        return remove(GATE).map(|()| true);
    };
    if let Err(error) = apply_missed(&missed) {
        report(
            settings,
            vec![format!(
                "it has missed a run, and cannot catch up: {error:#}"
            )],
        );
        return Ok(false);
    }
    remove(GATE)?;
    let (host, digest) = (settings.host.clone(), digest(&missed.manifest));
    ask(settings, Question::CaughtUp { host, digest })?;
    report(settings, Vec::new());
    Ok(true)
}

fn apply_missed(missed: &Missed) -> Result<()> {
    ensure!(!is_paused(), "it is paused");
    ensure!(
        generation::current()? <= missed.generation,
        "part of a later run has reached it"
    );
    let entries = kept_manifest::parse(&missed.manifest)?.into_entries();
    let permitted = Vec::from_iter(missed.permitted.iter().cloned());
    let applied = drift::catch_up::<Modules>(entries, missed.generation, &permitted)?;
    log("Caught up", &applied);
    ensure!(
        applied.failures.is_empty(),
        "{}",
        applied.failures.join("; ")
    );
    kept_manifest::keep(&missed.manifest, missed.generation)
}

fn log(what: &str, applied: &Applied) {
    applied
        .changes
        .iter()
        .for_each(|change| eprintln!("{what}: {change}"));
}

/// Without an answer from control it goes on, since the damage may be what keeps it from control.
fn check(settings: &Settings) -> Result<()> {
    match news(settings) {
        Ok(news) if news.is_leased => return Ok(()),
        Ok(news) => {
            if !catch_up(settings, news.missed)? {
                return Ok(());
            }
        }
        Err(error) => eprintln!("{error:#}"),
    }
    if is_paused() {
        report(settings, Vec::new());
    }
    if is_paused() || settings.mode == Mode::Ignore {
        return Ok(());
    }
    let mut differences = drift::of_kept_manifest::<Modules>()?;
    if settings.mode == Mode::Mend
        && !differences.is_empty()
        && let Kept::Current {
            generation,
            manifest,
        } = kept_manifest::read()?
    {
        let applied = drift::mend::<Modules>(manifest.into_entries(), generation)?;
        log("Mended", &applied);
        differences = [drift::of_kept_manifest::<Modules>()?, applied.failures].concat();
    }
    report(settings, differences);
    Ok(())
}
