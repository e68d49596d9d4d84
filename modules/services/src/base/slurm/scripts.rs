//! A site's prologs, epilogs and `job_submit.lua`.

use std::collections::BTreeSet;

use muster_planner::resolved::ClusterValues;
use muster_protocol::faults::Faults;
use muster_requests::node_service::{self, File};
use muster_requests::slurm_conf::settings::Settings as SlurmSettings;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::context::{Context, Lacks};
use crate::manifest::{Manifest, Phase, file, program};
use crate::service::{Compiled, Place, Service};
use crate::settings::{Line, NoSettings};

pub const VARIABLE: &str = "slurm_scripts";
/// The deploy host gives control this variable, with what it has read from the files.
pub const TEXTS: &str = "muster_slurm_scripts";
const FOLDER: &str = "/usr/local/libexec/muster-scripts.d";
const RUNNER: &str = "/usr/local/libexec/muster-scripts";
/// So that their numbers sort.
const MOST_OF_A_KIND: usize = 99;

/// Files of the environment. Each list runs in its order, on the compute nodes, and stops at a script that fails.
#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(default)]
#[schemars(rename = "SlurmScripts")]
pub struct Paths {
    /// As root, before a job starts. One that fails drains the node, and the job is queued again.
    prolog: Vec<Line>,
    /// As root, after a job. One that fails drains the node.
    epilog: Vec<Line>,
    /// As the user, before each task. It can print `export NAME=VALUE`.
    task_prolog: Vec<Line>,
    /// As the user, after each task.
    task_epilog: Vec<Line>,
    /// A Lua file with the function `slurm_job_submit`, which the controller calls for each new job.
    job_submit: Option<Line>,
}

#[derive(Clone, Copy, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Prolog,
    Epilog,
    TaskProlog,
    TaskEpilog,
    JobSubmit,
}

impl Kind {
    pub fn key(self) -> &'static str {
        match self {
            Self::Prolog => "prolog",
            Self::Epilog => "epilog",
            Self::TaskProlog => "task_prolog",
            Self::TaskEpilog => "task_epilog",
            Self::JobSubmit => "job_submit",
        }
    }
}

impl Paths {
    pub fn all(&self) -> impl Iterator<Item = (Kind, &Line)> {
        let lists = [
            (Kind::Prolog, &self.prolog[..]),
            (Kind::Epilog, &self.epilog),
            (Kind::TaskProlog, &self.task_prolog),
            (Kind::TaskEpilog, &self.task_epilog),
            (Kind::JobSubmit, self.job_submit.as_slice()),
        ];
        lists
            .into_iter()
            .flat_map(|(kind, paths)| paths.iter().map(move |path| (kind, path)))
    }

    /// Slurm has only one of each program for tasks.
    pub fn check(&self, config: &Map<String, Value>, faults: &mut Faults) {
        for (kind, setting) in [
            (Kind::TaskProlog, "TaskProlog"),
            (Kind::TaskEpilog, "TaskEpilog"),
        ] {
            if self.all().any(|(it, _)| it == kind)
                && config.keys().any(|it| it.eq_ignore_ascii_case(setting))
            {
                faults.add(
                    format_args!("{VARIABLE}.{}", kind.key()),
                    format_args!("slurm_config has a {setting} too, and Slurm runs only one; list that script here instead"),
                );
            }
        }
        if [
            &self.prolog,
            &self.epilog,
            &self.task_prolog,
            &self.task_epilog,
        ]
        .iter()
        .any(|it| it.len() > MOST_OF_A_KIND)
        {
            faults.add(
                VARIABLE,
                format_args!("list at most {MOST_OF_A_KIND} scripts of a kind"),
            );
        }
    }
}

#[derive(Clone, Deserialize, Serialize, JsonSchema)]
pub struct Script {
    pub kind: Kind,
    pub name: String,
    pub text: String,
}

impl Script {
    /// `saved` is the file's text. `Err` says why Slurm could not run it.
    pub fn new(kind: Kind, file_name: &str, saved: &str) -> Result<Self, &'static str> {
        let name = file_name.replace(
            |c: char| !c.is_ascii_alphanumeric() && !"-_.".contains(c),
            "_",
        );
        let script = Self {
            kind,
            name,
            text: saved.replace("\r\n", "\n"),
        };
        match kind {
            Kind::JobSubmit if !script.text.contains("slurm_job_submit") => {
                Err("it has no function slurm_job_submit")
            }
            Kind::JobSubmit => Ok(script),
            _ if !script
                .text
                .strip_prefix("#!")
                .is_some_and(|it| it.trim_start_matches(' ').starts_with('/')) =>
            {
                Err("its first line must name its interpreter, such as #!/bin/bash")
            }
            _ => Ok(script),
        }
    }

    /// The program that its first line names, or that `env` is to find.
    pub fn interpreter(&self) -> &str {
        let mut words = self
            .text
            .lines()
            .next()
            .unwrap_or_default()
            .trim_start_matches("#!")
            .split_whitespace();
        let first = words.next().unwrap_or_default();
        let found = words
            .find(|it| !it.starts_with('-') && !it.contains('='))
            .filter(|_| first.ends_with("/env"));
        found.unwrap_or(first)
    }

    /// Only the node's own Python can judge what is written for it.
    fn checker(&self) -> Vec<&str> {
        let parse = "import ast, sys; ast.parse(open(sys.argv[1], 'rb').read())";
        match self.interpreter() {
            python if python.contains("python") => vec![python, "-c", parse, "%s"],
            _ => Vec::new(),
        }
    }
}

/// It comes before the scripts, and is refused unless the node has all of them.
fn list_of_interpreters(scripts: &[Script]) -> Option<File> {
    let on_nodes = scripts.iter().filter(|it| it.kind != Kind::JobSubmit);
    let lines = BTreeSet::from_iter(on_nodes.map(|it| format!("{}\n", it.interpreter())));
    let check = r#"while read -r it; do command -v "$it" >/dev/null || { echo "This node has no $it; install it with site_services."; exit 1; }; done <"$0""#;
    (!lines.is_empty()).then(|| {
        file(format!("{FOLDER}/interpreters"), String::from_iter(lines))
            .checked_by(&["sh", "-c", check, "%s"])
    })
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Texts {
    muster_slurm_scripts: Vec<Script>,
}

pub fn of_site(node: &Context) -> Result<Vec<Script>, Lacks> {
    Ok(node
        .settings_of::<Texts>(node.site.control)?
        .muster_slurm_scripts
        .clone())
}

/// The site's settings of `slurm.conf`, with the runner beside its own programs. Muster's task prolog calls it.
pub fn with_runner(config: &Map<String, Value>, scripts: &[Script]) -> Map<String, Value> {
    let (mut config, theirs) = (config.clone(), SlurmSettings::default().with(config));
    for (kind, setting) in [
        (Kind::Prolog, "Prolog"),
        (Kind::Epilog, "Epilog"),
        (Kind::TaskEpilog, "TaskEpilog"),
    ] {
        if scripts.iter().any(|it| it.kind == kind) {
            config.retain(|key, _| !key.eq_ignore_ascii_case(setting));
            config.insert(
                setting.into(),
                json!([theirs.items(setting), vec![RUNNER.into()]].concat()),
            );
        }
    }
    config
}

/// The site's code runs first, as a function that starts on the first line, so that it may end with `return`.
pub fn job_submit(scripts: &[Script], has_budgets: bool) -> Option<String> {
    let sites = scripts
        .iter()
        .find(|it| it.kind == Kind::JobSubmit)
        .map(|it| &*it.text);
    let code = sites.unwrap_or_default();
    let comment = if code.starts_with('#') { "--" } else { "" };
    (has_budgets || sites.is_some()).then(|| {
        format!(
            "(function(...) {comment}{code}\nend)()\n{}",
            include_str!("budgets.lua")
        )
    })
}

/// The scripts on a compute node.
pub struct Scripts;

impl Service for Scripts {
    const ROLE: &str = super::ROLE;
    const NAME: &str = "slurm_scripts";
    const NEEDS_SLURM: bool = true;
    type Settings = NoSettings;

    fn runs_on(place: &Place) -> bool {
        place.roles.compute
    }

    fn compile(_: &NoSettings, node: &Context, manifest: &mut Manifest) -> Compiled {
        let (scripts, mut files) = (
            of_site(node)?,
            vec![program(RUNNER, include_str!("run-scripts.sh"))],
        );
        files.extend(list_of_interpreters(&scripts));
        for (kind, mode) in [
            (Kind::Prolog, 0o700),
            (Kind::Epilog, 0o700),
            (Kind::TaskProlog, 0o755),
            (Kind::TaskEpilog, 0o755),
        ] {
            let own = scripts.iter().filter(|it| it.kind == kind).zip(1..);
            files.extend(own.map(|(script, number)| {
                let path = format!("{FOLDER}/{}/{number:02}-{}", kind.key(), script.name);
                File::new(path, &*script.text, mode).checked_by(&script.checker())
            }));
        }
        let service = node_service::Args {
            name: Self::NAME.into(),
            optional: true,
            files,
            ..Default::default()
        };
        // A job must meet the same scripts on every node.
        manifest.add(Phase::Services, service).whatever_the_limit();
        Ok(())
    }

    fn reads_elsewhere(_: &NoSettings, cluster: &ClusterValues) -> Vec<(String, &'static str)> {
        vec![(cluster.control.clone(), TEXTS)]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_from_windows_is_the_same_script() {
        let script = Script::new(
            Kind::Prolog,
            "my prolog.sh",
            "#!/usr/bin/env -S bash -e\r\ntrue\r\n",
        )
        .unwrap();
        assert_eq!(
            (&*script.name, script.interpreter()),
            ("my_prolog.sh", "bash")
        );
        assert_eq!(script.text, "#!/usr/bin/env -S bash -e\ntrue\n");
        assert!(
            Script::new(Kind::Prolog, "a", "true\n").is_err()
                && Script::new(Kind::JobSubmit, "a", "x = 1").is_err()
        );
    }

    #[test]
    fn a_sites_own_prolog_stays_beside_the_scripts() {
        let scripts = [Script::new(Kind::Prolog, "a", "#!/bin/sh").unwrap()];
        let config = with_runner(json!({"prolog": "/etc/own"}).as_object().unwrap(), &scripts);
        assert_eq!(json!(config), json!({"Prolog": ["/etc/own", RUNNER]}));
    }
}
