//! The `slurm_programs` module.

use std::fs;
use std::io::{BufRead, BufReader, Read};
use std::os::unix::fs::MetadataExt;

use anyhow::Result;
use muster_protocol::change::Verb;
use muster_protocol::faults::Faults;
use muster_protocol::foreseen::Foreseen;
use muster_protocol::{Module, Program, Task};
use muster_requests::slurm_conf::settings::Settings;
use muster_requests::slurm_programs::{Args, Outcome};
use muster_slurm::drain::NODE_IS_CHANGING;
use muster_slurm::state::{NodeChange, NodeFlag};

use crate::modules::slurm::slurm_conf::programs::{Named, PROGRAMS, Runner};
use crate::system::slurm::nodes::{self, states};
use crate::system::slurm::written::{FOLDER, Written};

const TAKE_PATTERNS: [&str; 2] = ["Prolog", "Epilog"];
/// What slurmd has fetched from control.
const SLURMDS_CONF: &str = "/run/slurm/conf/slurm.conf";
/// The most of a script's first line that the kernel reads.
const LONGEST_SHEBANG: u64 = 256;

pub struct SlurmPrograms;

impl Module for SlurmPrograms {
    const NAME: &str = "slurm_programs";
    const EXAMPLES: &str = "
- name: Look for the prolog
  muster.hpc.slurm_programs:
    name: cpu-0
    config: {Prolog: /etc/slurm/prolog.sh}
    compute: true
";
    type Args = Args;
    type Output = Outcome;

    fn run(args: Args, task: &mut Task) -> Result<Outcome> {
        let (mut faults, mut missing) = (Faults::default(), Vec::new());
        let mut problems = Vec::new();
        let config = Settings::default().with(&args.config);
        let in_force = fs::read_to_string(SLURMDS_CONF).unwrap_or_default();
        for program in &PROGRAMS {
            let paths = program.paths(&args.config);
            let found = paths.iter().find_map(|path| {
                let (runner, whole) = place_of(program, path, &config);
                Some((
                    path,
                    runs(&args, runner).then(|| problem_of(program, &whole, &task.foreseen))??,
                ))
            });
            if let Some((path, problem)) = found {
                let fails_jobs = program.is_vital
                    && Written(&in_force)
                        .values(program.setting)
                        .contains(&&**path);
                if fails_jobs && args.compute {
                    drain(&args.name, &problem, task)?;
                }
                missing.push(program.setting.to_owned());
                problems.push((
                    format!("slurm_config.{}", program.setting),
                    problem,
                    program.is_vital,
                ));
            }
        }
        for plugin in required_plugins(&args.plugstack).filter(|_| runs(&args, Runner::Srun)) {
            if !task.foreseen.exists(plugin) {
                problems.push((
                    "slurm_plugstack".into(),
                    format!("{plugin} is missing"),
                    true,
                ));
            }
        }
        let advice = format!("Install it on {} in a hook, or mend the setting", args.name);
        let may_come = task.check_mode && args.has_hooks;
        for (at, problem, is_vital) in problems {
            match is_vital && !may_come {
                true => faults.add(at, format!("{problem}. {advice}")),
                false => task.warn(format!(
                    "{at}: {problem}, so a new value does not come into force. {advice}."
                )),
            }
            if is_vital && may_come {
                task.mark_partial();
            }
        }
        faults.into_result(Self::NAME)?;
        Ok(Outcome { missing })
    }
}

fn runs(args: &Args, runner: Runner) -> bool {
    match runner {
        Runner::Slurmd => args.compute,
        Runner::Srun => args.compute || args.login,
        Runner::Slurmctld => args.control,
    }
}

/// A drain that is there already keeps its reason.
fn drain(name: &str, problem: &str, task: &mut Task) -> Result<()> {
    if states()?
        .get(name)
        .is_none_or(|state| state.has(NodeFlag::Drain))
    {
        return Ok(());
    }
    task.record(Verb::Drain.of("the node"));
    if !task.check_mode {
        let reason = format!("{problem} [{NODE_IS_CHANGING}]");
        nodes::update(&[name], NodeChange::Drain, Some(&reason))?;
    }
    Ok(())
}

/// slurmctld sends the nodes a prolog or epilog that is named without its folder.
fn place_of(program: &Named, path: &str, config: &Settings) -> (Runner, String) {
    match TAKE_PATTERNS.contains(&program.setting) && !path.starts_with('/') {
        true => (Runner::Slurmctld, format!("{FOLDER}/{path}")),
        false => (program.runner(config), path.to_owned()),
    }
}

/// Those with a whole path. Slurm looks for the others itself.
fn required_plugins(plugstack: &str) -> impl Iterator<Item = &str> {
    plugstack.lines().filter_map(|line| {
        let mut words = line.split_whitespace();
        words.next().filter(|it| *it == "required")?;
        words.next().filter(|it| it.starts_with('/'))
    })
}

fn problem_of(program: &Named, value: &str, foreseen: &Foreseen) -> Option<String> {
    // `RebootProgram` may have arguments.
    let pattern = match program.setting {
        "RebootProgram" => value.split_whitespace().next()?,
        _ => value,
    };
    if !pattern.starts_with('/') {
        return Some(format!("{pattern} is no whole path"));
    }
    let matches = match TAKE_PATTERNS.contains(&program.setting) {
        true => Program::new("sh")
            .args(["-c", r#"IFS=; printf '%s\n' $1"#, "sh", pattern])
            .run()
            .ok()?,
        false => pattern.to_owned(),
    };
    // slurmd runs its own as root. Users and the account `slurm` run the others.
    let is_for_users = program.setting.starts_with("Task") || program.runner == Runner::Srun;
    let needed = if is_for_users { 0o005 } else { 0o100 };
    matches.lines().find_map(|path| {
        Some(format!(
            "{path} {}",
            why_not_runnable(path, needed, foreseen)?
        ))
    })
}

fn why_not_runnable(path: &str, needed_mode: u32, foreseen: &Foreseen) -> Option<String> {
    // The shell gives back a pattern that matches nothing.
    let first_match = || {
        let start = &path[..path.find(['*', '?', '['])?];
        foreseen.get(
            foreseen
                .paths()
                .find(|it| it.to_string_lossy().starts_with(start))?,
        )
    };
    let (mode, start): (_, Option<Box<dyn Read>>) = match foreseen.get(path).or_else(first_match) {
        Some(file) => (
            file.map(|it| it.mode),
            file.map(|it| Box::new(&*it.bytes) as _),
        ),
        None => {
            let found = fs::metadata(path).ok().filter(fs::Metadata::is_file);
            let file = found.as_ref().and_then(|_| fs::File::open(path).ok());
            (found.map(|it| it.mode()), file.map(|it| Box::new(it) as _))
        }
    };
    let Some(mode) = mode else {
        return Some("is missing".into());
    };
    if mode & needed_mode != needed_mode {
        return Some("needs the mode 0755".into());
    }
    let mut start = BufReader::new(start?.take(LONGEST_SHEBANG));
    let mut line = String::new();
    start.read_line(&mut line).ok()?;
    if line.starts_with("\x7fELF") {
        return None;
    }
    let Some(shebang) = line.strip_prefix("#!") else {
        return Some("does not start with #!".into());
    };
    if shebang.contains('\r') {
        return Some("has Windows line ends".into());
    }
    let interpreter = shebang.split_whitespace().next().unwrap_or_default();
    (!foreseen.exists(interpreter)).then(|| format!("needs {interpreter}, which is missing"))
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::PermissionsExt;

    use super::*;

    #[test]
    fn a_script_that_could_not_start_is_found() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("a prolog");
        let problem = |text: &str, mode| {
            fs::write(&path, text).unwrap();
            fs::set_permissions(&path, fs::Permissions::from_mode(mode)).unwrap();
            let found = problem_of(
                &PROGRAMS[0],
                &format!("{}/a p*", folder.path().display()),
                &Foreseen::default(),
            );
            found.map(|it| it.replace(path.to_str().unwrap(), "it"))
        };
        assert_eq!(problem("#!/bin/sh\ntrue\n", 0o700), None);
        assert_eq!(
            problem("#!/bin/sh\n", 0o644).unwrap(),
            "it needs the mode 0755"
        );
        assert_eq!(
            problem("#!/bin/sh\r\n", 0o755).unwrap(),
            "it has Windows line ends"
        );
        assert_eq!(
            problem("true\n", 0o755).unwrap(),
            "it does not start with #!"
        );
        assert_eq!(
            problem("#!/no/sh\n", 0o755).unwrap(),
            "it needs /no/sh, which is missing"
        );
        assert_eq!(
            problem_of(&PROGRAMS[0], "/no/*", &Foreseen::default()).unwrap(),
            "/no/* is missing"
        );
    }
}
