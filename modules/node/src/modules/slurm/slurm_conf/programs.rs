//! The settings that name a program. A new one comes into force only when the nodes are seen to have it.

use std::collections::{BTreeMap, BTreeSet};

use muster_requests::slurm_conf::defaults::TASK_PROLOG;
use muster_requests::slurm_conf::settings::Settings;
use serde_json::{Map, Value, json};

#[derive(Clone, Copy, PartialEq)]
pub enum Runner {
    Slurmd,
    Srun,
    Slurmctld,
}

pub struct Named {
    pub setting: &'static str,
    pub runner: Runner,
    /// Whether jobs fail without it.
    pub is_vital: bool,
}

const fn named(setting: &'static str, runner: Runner, is_vital: bool) -> Named {
    Named {
        setting,
        runner,
        is_vital,
    }
}

pub const PROGRAMS: [Named; 13] = [
    named("Prolog", Runner::Slurmd, true),
    named("Epilog", Runner::Slurmd, true),
    named("TaskProlog", Runner::Slurmd, true),
    named("TaskEpilog", Runner::Slurmd, true),
    named("SrunProlog", Runner::Srun, true),
    named("SrunEpilog", Runner::Srun, true),
    named("PrologSlurmctld", Runner::Slurmctld, true),
    named("EpilogSlurmctld", Runner::Slurmctld, true),
    named("HealthCheckProgram", Runner::Slurmd, false),
    named("UnkillableStepProgram", Runner::Slurmd, false),
    named("RebootProgram", Runner::Slurmd, false),
    named("MailProg", Runner::Slurmctld, false),
    named("ResumeFailProgram", Runner::Slurmctld, false),
];

impl Named {
    pub fn runner(&self, config: &Settings) -> Runner {
        let is_central = config.mentions("SlurmctldParameters", "reboot_from_controller");
        match self.setting {
            "RebootProgram" if is_central => Runner::Slurmctld,
            _ => self.runner,
        }
    }

    /// The paths that have to be looked for: the site's, and Muster's task prolog, which no job starts without.
    pub fn paths(&self, config: &Map<String, Value>) -> Vec<String> {
        let own = Settings::of(json!({"TaskProlog": TASK_PROLOG}));
        own.with(config).items(self.setting)
    }
}

/// The site's settings, with each program that the nodes may lack left as it was.
pub struct HeldBack {
    pub config: Map<String, Value>,
    /// The settings that wait.
    pub settings: Vec<&'static str>,
}

/// `found` are the settings whose programs every node was just seen to have. `seen` is brought up to date.
pub fn hold_back(
    config: &Map<String, Value>,
    seen: &mut BTreeMap<String, Vec<String>>,
    found: &BTreeSet<&str>,
) -> HeldBack {
    let mut held = HeldBack {
        config: config.clone(),
        settings: Vec::new(),
    };
    for program in &PROGRAMS {
        let (name, wanted) = (program.setting, program.paths(config));
        let earlier = seen.remove(name).unwrap_or_default();
        let is_safe = found.contains(name) || wanted.iter().all(|it| earlier.contains(it));
        if !is_safe {
            held.settings.push(name);
            held.config.retain(|key, _| !key.eq_ignore_ascii_case(name));
            if !earlier.is_empty() || name == "TaskProlog" {
                held.config.insert(name.to_owned(), json!(earlier));
            }
        }
        let in_force = if is_safe { wanted } else { earlier };
        seen.extend((!in_force.is_empty()).then(|| (name.to_owned(), in_force)));
    }
    held
}
