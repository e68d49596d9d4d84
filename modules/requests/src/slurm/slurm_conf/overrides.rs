//! A site's `slurm_config` laid over Muster's defaults.

use muster_protocol::faults::Faults;
use serde_json::{Map, Value, json};

use super::defaults::{Default, Rule};
use super::settings::Settings;

/// A site's setting that one of Muster's would defeat or contradict. Muster's gives way.
pub struct Rival {
    pub theirs: &'static str,
    /// The part of its value that makes it a rival; empty for any value.
    pub with: &'static str,
    pub ours: &'static str,
    /// What is left of Muster's; empty for nothing.
    pub left: &'static str,
}

const fn rival(
    theirs: &'static str,
    with: &'static str,
    ours: &'static str,
    left: &'static str,
) -> Rival {
    Rival {
        theirs,
        with,
        ours,
        left,
    }
}

#[rustfmt::skip]
pub const RIVALS: [Rival; 4] = [
    rival("PropagateResourceLimits", "", "PropagateResourceLimitsExcept", ""),
    // Control would run it, and reboot itself.
    rival("SlurmctldParameters", "reboot_from_controller", "RebootProgram", ""),
    rival("SelectType", "linear", "SelectTypeParameters", "CR_Memory"),
    rival("ProctrackType", "linuxproc", "PrologFlags", "Contain"),
];

/// Slurm would ignore the first of each pair.
const EXCLUSIVE: [(&str, &str); 3] = [
    ("PropagateResourceLimits", "PropagateResourceLimitsExcept"),
    ("DefMemPerCPU", "DefMemPerNode"),
    ("MaxMemPerCPU", "MaxMemPerNode"),
];

/// Older spellings of `SlurmctldHost`.
const CONTROLLERS: [&str; 4] = [
    "ControlMachine",
    "ControlAddr",
    "BackupController",
    "BackupAddr",
];

pub fn own(defaults: &[Default]) -> Settings {
    let mut settings = Settings::default();
    for default in defaults.iter().filter(|it| it.rule != Rule::Assumed) {
        match settings.has(default.name) {
            true => add(&mut settings, default.name, &members_of(default)),
            false => settings.set(default.name, default.value.clone()),
        }
    }
    settings
}

pub fn merge(defaults: &[Default], config: &Map<String, Value>) -> Settings {
    let mut settings = own(defaults).with(config);
    for rival in &RIVALS {
        let is_sites = config.keys().any(|it| it.eq_ignore_ascii_case(rival.ours));
        if !is_sites && settings.mentions(rival.theirs, rival.with) {
            settings.set(rival.ours, json!(rival.left));
        }
    }
    for default in defaults {
        match default.rule {
            Rule::Joins => add(&mut settings, default.name, &members_of(default)),
            Rule::Keeps(member) => add(&mut settings, default.name, &[member.to_owned()]),
            Rule::Runs if settings.has(default.name) => {
                settings.set(default.name, default.value.clone())
            }
            Rule::Runs | Rule::Replaces | Rule::ReplacesOnly | Rule::Refused | Rule::Assumed => {}
        }
    }
    settings
}

fn members_of(default: &Default) -> Vec<String> {
    Settings::of(json!({default.name: default.value})).members(default.name)
}

/// A member such as `power_save_interval=2` is there when the site has it with any value.
fn add(settings: &mut Settings, name: &str, needed: &[String]) {
    let key = |member: &str| member.split('=').next().unwrap_or_default().to_lowercase();
    let mut members = settings.members(name);
    let present = Vec::from_iter(members.iter().map(|it| key(it)));
    let missing = needed.iter().filter(|it| !present.contains(&key(it)));
    members.extend(missing.cloned());
    settings.set(name, json!(members));
}

/// Finds what cannot be honoured.
pub fn check(defaults: &[Default], config: &Map<String, Value>, faults: &mut Faults) {
    let (ours, theirs) = (own(defaults), Settings::default().with(config));
    let merged = ours.with(config);
    let mut refuse = |name: &str, why: &str| {
        let written = config.keys().find(|it| it.eq_ignore_ascii_case(name));
        let at = format!("slurm_config.{}", written.map_or(name, String::as_str));
        faults.add(at, format!("{why} Take it out of slurm_config."));
    };
    for default in defaults {
        let (name, reason) = (default.name, default.reason);
        let differs = merged.members(name) != members_of(default);
        match default.rule {
            Rule::Refused | Rule::Assumed
                if differs && (default.rule == Rule::Refused || theirs.has(name)) =>
            {
                let value = members_of(default).join(",");
                refuse(name, &format!("it must be {value}. {reason}"));
            }
            Rule::ReplacesOnly if !merged.has(name) => {
                refuse(name, &format!("it cannot be left out. {reason}"));
            }
            _ => {}
        }
    }
    for name in CONTROLLERS.into_iter().filter(|name| theirs.has(name)) {
        refuse(
            name,
            "the host in the group `control` runs the only controller.",
        );
    }
    for (ignored, winner) in EXCLUSIVE {
        if theirs.has(ignored) && theirs.has(winner) {
            refuse(ignored, &format!("Slurm ignores it beside {winner}."));
        }
    }
}
