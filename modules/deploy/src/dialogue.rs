//! What only Ansible's process can do, asked of the action plugin: a line of JSON on stdout, and
//! for a question a line of JSON back on stdin.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow};
use muster_converge::nodes::Route;
use muster_inventory::inventory::{CLUSTER_GROUPS, Inventory, MOST_HOSTS};
use muster_inventory::vars;
use muster_planner::resolved::HostVars;
use muster_services::settings::Variables;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use serde_path_to_error::Segment;

#[derive(Deserialize)]
pub struct Gathered {
    pub inventory: Inventory,
    pub environment_folder: PathBuf,
    /// Where the generated inventory file belongs.
    pub generated_file: PathBuf,
}

/// The run of Ansible that this task is part of.
#[derive(Deserialize)]
pub struct Surroundings {
    pub environment: PathBuf,
    /// Private, and removed when the run ends.
    pub folder: PathBuf,
    /// The id of `ansible-playbook`.
    pub process: i32,
    /// The node binary, by machine.
    pub builds: BTreeMap<String, PathBuf>,
    /// The names of those that `site.yml` runs.
    pub hooks: Vec<String>,
    /// There is a `pre.yml` or a `post.yml` among them.
    has_later_hooks: bool,
    pub tags: Vec<String>,
    pub skipped_tags: Vec<String>,
    pub diff: bool,
    pub verbosity: u64,
    /// The play's hosts that have not failed.
    pub hosts: Vec<String>,
    /// The others, each with its own error if it has one.
    pub failed: BTreeMap<String, String>,
    /// The error of a task that runs once, which fails all hosts.
    pub stopped_by: String,
}

impl Surroundings {
    pub fn has_hooks(&self) -> bool {
        self.has_later_hooks
    }
}

pub fn gather() -> Result<Gathered> {
    question(
        "gather",
        json!({"groups": CLUSTER_GROUPS, "variables": vars::names(), "most_hosts": MOST_HOSTS}),
    )
}

pub fn surroundings() -> Result<Surroundings> {
    question("surroundings", json!({}))
}

pub fn run_folder() -> Result<PathBuf> {
    question("run_folder", json!({}))
}

/// With `is_early`, a template that reads facts, `muster_*` or the secrets fails, even if it has a default for them.
pub fn variables(hosts: &[&str], names: &BTreeSet<String>, is_early: bool) -> Result<Variables> {
    question(
        "variables",
        json!({"hosts": hosts, "names": names, "is_early": is_early}),
    )
}

/// Renders these variables of each host, when all hosts have `shared` and each its `muster_facts`.
pub fn render_late(
    names: &BTreeMap<String, BTreeSet<String>>,
    shared: &Value,
    facts: &BTreeMap<String, Value>,
) -> Result<Variables> {
    question(
        "render_late",
        json!({"names": names, "shared": shared, "facts": facts}),
    )
}

/// Gives the hosts their values for the rest of this task, and returns how Ansible's settings then have ssh reach each.
pub fn routes(nodes: &BTreeMap<String, HostVars>) -> Result<BTreeMap<String, Route>> {
    let routes: BTreeMap<String, Route> = question("routes", json!({"nodes": nodes}))?;
    let with_login = |(host, route): (String, Route)| {
        let login = nodes.get(&host).and_then(|it| it.login.clone());
        (host, route.with_login(login))
    };
    Ok(routes.into_iter().map(with_login).collect())
}

/// Each file's path inside the folder, and that of its text out of the vault.
pub fn files_in(folder: &Path) -> Result<BTreeMap<PathBuf, PathBuf>> {
    question("files_in", json!({"folder": folder}))
}

/// The file itself, or a decrypted copy of a vaulted one.
pub fn in_clear(path: &Path) -> Result<PathBuf> {
    let [found] = question("in_clear", json!({"path": path}))?;
    Ok(found)
}

/// The folder that holds `ansible_collections/muster/hpc`, unless Ansible looks there by itself.
pub fn collections_folder() -> Result<Option<PathBuf>> {
    let reply: Value = question("collections_folder", json!({}))?;
    Ok(reply["folder"].as_str().map(PathBuf::from))
}

/// On the screen, and in no log.
pub fn show_privately(text: &str) -> Result<()> {
    send("show_privately", json!({"text": text}))
}

pub fn show(text: &str) -> Result<()> {
    send("show", json!({"text": text}))
}

/// The typed line, or why nobody can be asked.
pub fn ask(prompt: &str) -> Result<Result<String, String>> {
    question("ask", json!({"prompt": prompt}))
}

/// The same, with no echo.
pub fn ask_privately(prompt: &str) -> Result<Result<String, String>> {
    question("ask", json!({"prompt": prompt, "private": true}))
}

pub fn run_as_root(command: &[String]) -> Result<()> {
    let outcome: Result<(), String> = question("run_as_root", json!({"command": command}))?;
    outcome.map_err(|error| anyhow!(error))
}

fn send(request: &str, arguments: Value) -> Result<()> {
    let line = json!({"request": request, "arguments": arguments});
    writeln!(io::stdout(), "{line}").context("Ansible has gone away")
}

pub fn question<T: DeserializeOwned>(request: &str, arguments: Value) -> Result<T> {
    send(request, arguments)?;
    let mut lines = io::stdin().lines();
    let line = lines.find(|line| !line.as_ref().is_ok_and(String::is_empty));
    let line =
        line.context("no answer came; this module runs only through Muster's action plugin")??;
    // Serde's own message could quote a variable.
    serde_json::from_str(&line).map_err(|error| match place_of_undecoded(&line) {
        Some(place) => anyhow!(
            "Ansible has read text that is not UTF-8, in {place}. It comes from a file of the inventory, \
             or one that a lookup reads, in another encoding such as UTF-16; save that file as UTF-8"
        ),
        None => anyhow!(
            "the answer to `{request}` is unreadable at byte {}",
            error.column()
        ),
    })
}

/// Ansible keeps each byte that it cannot decode as half of a surrogate pair.
fn place_of_undecoded(answer: &str) -> Option<String> {
    let mut reader = serde_json::Deserializer::from_str(answer);
    let error = serde_path_to_error::deserialize::<_, Value>(&mut reader).err()?;
    let path = (error.inner().to_string().contains("surrogate")).then(|| error.path())?;
    let variable = match Vec::from_iter(path)[..] {
        [Segment::Map { key }, Segment::Seq { index }, ..] if key == "values" => {
            variable_with(answer, *index)
        }
        _ => None,
    };
    Some(variable.unwrap_or_else(|| format!("`{path}`")))
}

/// The first variable whose value has that place in an answer of [`Variables`].
fn variable_with(answer: &str, place: usize) -> Option<String> {
    #[derive(Deserialize)]
    struct Answer {
        hosts: BTreeMap<String, Host>,
    }
    #[derive(Deserialize)]
    struct Host {
        values: BTreeMap<String, usize>,
    }
    let Answer { hosts } = serde_json::from_str(answer).ok()?;
    hosts.into_iter().find_map(|(host, Host { values })| {
        let (name, _) = values.into_iter().find(|it| it.1 == place)?;
        Some(format!("{name} on {host}"))
    })
}
