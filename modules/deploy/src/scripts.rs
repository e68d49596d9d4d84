//! Reads the files that `slurm_scripts` names, and checks them as far as the deploy host can.

use anyhow::{Result, anyhow, ensure};
use muster_converge::environment::Environment;
use muster_inventory::fault::Faults;
use muster_protocol::Program;
use muster_providers::saved_text;
use muster_services::base::slurm::scripts::{Kind, Script, TEXTS, VARIABLE};
use muster_services::base::slurm::settings::Settings;
use muster_services::settings::Variables;
use serde_json::json;

use crate::dialogue;

/// Every compute node is sent them in each run.
const MOST_KIB: u64 = 256;

/// Gives control their texts as a variable.
pub fn read(
    variables: &mut Variables,
    control: &str,
    environment: &Environment,
    faults: &mut Faults,
) {
    if variables
        .unreadable(control, &[VARIABLE.into()])
        .next()
        .is_some()
    {
        return faults.add_for(
            control,
            VARIABLE,
            "its template fails, or needs what only a node knows; name the files plainly",
        );
    }
    let (settings, mut scripts) = (variables.read::<Settings>(control).settings, Vec::new());
    for (kind, given) in settings.slurm_scripts.all() {
        match script(kind, given, environment) {
            Ok(script) => scripts.push(script),
            Err(error) => faults.add_for(
                control,
                &format!("{VARIABLE}.{}", kind.key()),
                format!("{given}: {error:#}"),
            ),
        }
    }
    if !scripts.is_empty() {
        variables.set(control, TEXTS, json!(scripts));
    }
}

fn script(kind: Kind, given: &str, environment: &Environment) -> Result<Script> {
    let path = environment.path(given);
    ensure!(
        path.is_file(),
        "there is no file {}; a relative path starts at the environment",
        path.display()
    );
    ensure!(
        path.metadata()?.len() <= MOST_KIB << 10,
        "it is larger than {MOST_KIB} KiB; install it as a package, and call it from a script"
    );
    let text = saved_text::read(&dialogue::in_clear(&path)?)?;
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let script = Script::new(kind, &name, &text).map_err(|problem| anyhow!(problem))?;
    if kind != Kind::JobSubmit
        && matches!(script.interpreter().rsplit('/').next(), Some("sh" | "bash"))
    {
        // A script may switch extglob on, which reading alone does not do.
        let verdict = Program::new("bash")
            .args(["-n", "-O", "extglob"])
            .input(&*script.text)
            .output()?;
        let said = String::from_utf8_lossy(&verdict.stderr);
        ensure!(
            verdict.status.success(),
            "{}; mend it",
            said.lines()
                .next()
                .unwrap_or_default()
                .trim_start_matches("bash: ")
        );
    }
    Ok(script)
}
