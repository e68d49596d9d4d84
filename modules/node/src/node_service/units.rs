//! A service's systemd units.

use std::net::{Ipv4Addr, TcpStream};
use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Result, bail, ensure};
use muster_protocol::change::{Change, Verb};
use muster_protocol::{Program, Task};

use muster_requests::node_service::{Notify, Unit, UnitState};

const LISTEN_LIMIT: Duration = Duration::from_secs(600);

fn systemctl(verb: &str) -> Program {
    Program::new("systemctl").args(["--quiet", verb])
}

fn show<'a>(units: impl IntoIterator<Item = &'a Unit>) -> Result<String> {
    let properties = "--property=LoadState,ActiveState,UnitFileState,NeedDaemonReload";
    let names = units.into_iter().map(|it| &it.name);
    systemctl("show").args([properties, "--"]).args(names).run()
}

/// Whether an admin is asked before a unit that runs is stopped.
#[derive(Clone, Copy, PartialEq)]
pub enum Stops {
    AreHarmful,
    /// The units serve nobody, or their whole service is switched off, which is asked instead.
    AreHarmless,
}

pub fn harms(units: &[Unit], stops: Stops) -> Result<Vec<Change>> {
    let mut harms = Vec::new();
    for unit in units
        .iter()
        .filter(|it| it.state == UnitState::Stopped && stops == Stops::AreHarmful)
    {
        harms.extend(
            Status::of(unit)?
                .is_running()
                .then(|| Verb::Stop.of(&unit.name)),
        );
    }
    Ok(harms)
}

/// One question settles the units at the start that need nothing. A change of one may change those after it.
pub fn from_first_to_change(units: &[Unit], notify: Notify) -> Result<&[Unit]> {
    if units.len() < 2 || notify != Notify::Nothing {
        return Ok(units);
    }
    let shown = show(units)?;
    let statuses = shown.split("\n\n").map(|it| Status(it.to_owned()));
    let is_settled = |(unit, status): &(&Unit, Status)| {
        !status.has("NeedDaemonReload=yes") && status.verbs(unit, notify).is_empty()
    };
    Ok(&units[units.iter().zip(statuses).take_while(is_settled).count()..])
}

/// What `systemctl show` says of one unit.
pub struct Status(String);

impl Status {
    pub fn of(unit: &Unit) -> Result<Self> {
        show([unit]).map(Self)
    }

    fn has(&self, property: &str) -> bool {
        self.0.lines().any(|line| line == property)
    }

    pub fn is_running(&self) -> bool {
        self.has("ActiveState=active") || self.has("ActiveState=reloading")
    }

    fn is_at_rest(&self) -> bool {
        self.has("ActiveState=inactive") || self.has("ActiveState=failed")
    }

    /// How a plan words those verbs. A start implies that the unit is enabled, and a stop that it is disabled.
    fn changes(&self, unit: &Unit, verbs: &[&str], stops: Stops) -> Vec<Change> {
        let verbs = match unit.state {
            UnitState::Stopped if self.is_running() && stops == Stops::AreHarmful => {
                vec![Verb::Stop]
            }
            UnitState::Stopped => vec![Verb::Disable],
            _ if !self.is_running() => vec![Verb::Start],
            _ => Vec::from_iter(verbs.iter().map(|verb| match *verb {
                "restart" => Verb::Restart,
                "reload-or-restart" => Verb::Reload,
                _ => Verb::Enable,
            })),
        };
        verbs.into_iter().map(|verb| verb.of(&unit.name)).collect()
    }

    /// The `systemctl` verbs that make the unit what it should be.
    fn verbs(&self, unit: &Unit, notify: Notify) -> Vec<&'static str> {
        let verbs = match unit.state {
            UnitState::Stopped => [
                self.has("UnitFileState=enabled").then_some("disable"),
                (!self.is_at_rest()).then_some("stop"),
                None,
            ],
            UnitState::Unchanged if !self.is_running() => [None; 3],
            UnitState::Started | UnitState::Restarted | UnitState::Unchanged => {
                let is_managed = unit.state != UnitState::Unchanged;
                let is_masked = is_managed && self.has("LoadState=masked");
                let is_disabled = is_managed && self.has("UnitFileState=disabled");
                [
                    is_masked.then_some("unmask"),
                    (is_masked || is_disabled).then_some("enable"),
                    match notify {
                        // Not `start`, which would wait out a retry that runs on the old files.
                        _ if !self.is_running() || unit.state == UnitState::Restarted => {
                            Some("restart")
                        }
                        _ if !unit.follows_files => None,
                        Notify::Restart => Some("restart"),
                        Notify::Reload => Some("reload-or-restart"),
                        Notify::Nothing => None,
                    },
                ]
            }
        };
        verbs.into_iter().flatten().collect()
    }
}

pub fn reload_systemd() -> Result<()> {
    systemctl("daemon-reload").run().map(drop)
}

pub fn converge(unit: &Unit, notify: Notify, stops: Stops, task: &mut Task) -> Result<()> {
    let mut status = Status::of(unit)?;
    if status.has("NeedDaemonReload=yes") && !task.check_mode {
        reload_systemd()?;
        status = Status::of(unit)?;
    }
    let mut verbs = status.verbs(unit, notify);
    if verbs.is_empty() {
        return Ok(());
    }
    let mut changes = status.changes(unit, &verbs, stops);
    // systemd may lose track of a running unit at the reload that first sees an alias of it.
    let gains_alias = verbs.first() == Some(&"enable") && has_alias(unit)?;
    if gains_alias {
        verbs = vec!["stop", "enable", "restart"];
        changes.extend(status.is_running().then(|| Verb::Restart.of(&unit.name)));
    }
    for change in changes {
        if change.verb.is_harmful() {
            task.permit(&change)?;
        }
        task.record(change);
    }
    if task.check_mode {
        return Ok(());
    }
    if status.has("ActiveState=failed") {
        // It may have used up the starts that systemd allows.
        systemctl("reset-failed").args(["--", &unit.name]).run()?;
    }
    for verb in verbs {
        // Otherwise each of them makes systemd read all units again.
        let no_reload =
            (["enable", "disable"].contains(&verb) && !gains_alias).then_some("--no-reload");
        let done = systemctl(verb).args(no_reload).args(["--", &unit.name]);
        done.run()?;
    }
    match unit.port.filter(|_| unit.state != UnitState::Stopped) {
        Some(port) => await_port(unit, port),
        None => Ok(()),
    }
}

fn has_alias(unit: &Unit) -> Result<bool> {
    let text = systemctl("cat").args(["--", &unit.name]).run()?;
    Ok(text.lines().any(|line| line.starts_with("Alias=")))
}

fn await_port(unit: &Unit, port: u16) -> Result<()> {
    let started = Instant::now();
    while TcpStream::connect((Ipv4Addr::LOCALHOST, port)).is_err() {
        if !Status::of(unit)?.is_running() {
            bail!("it stopped before it listened on port {port}");
        }
        ensure!(
            started.elapsed() < LISTEN_LIMIT,
            "it does not listen on port {port}"
        );
        sleep(Duration::from_millis(50));
    }
    Ok(())
}

/// The end of the unit's log.
pub fn log(unit: &Unit) -> String {
    let journal = Program::new("journalctl").args(["--lines=15", "--output=cat", "--no-pager"]);
    let log = journal.arg(format!("--unit={}", unit.name)).run();
    log.unwrap_or_default().trim().to_owned()
}
