//! What only Ansible's process can do, asked of the action plugin: a line of JSON on stdout, and
//! for a question a line of JSON back on stdin.

use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::{Context, Result, anyhow};
use muster_inventory::inventory::{CLUSTER_GROUPS, Inventory, MOST_HOSTS};
use muster_inventory::spec::ONE_LINE_VARIABLES;
use muster_inventory::vars;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::bundle::Contents;

#[derive(Deserialize)]
pub struct Gathered {
    pub inventory: Inventory,
    pub environment_folder: PathBuf,
    /// Where the generated inventory file belongs.
    pub generated_file: PathBuf,
}

pub fn gather() -> Result<Gathered> {
    question(
        "gather",
        json!({"groups": CLUSTER_GROUPS, "variables": vars::names(), "service_variables": ONE_LINE_VARIABLES, "most_hosts": MOST_HOSTS}),
    )
}

/// Where the environment is, for a run that does not read its inventory.
pub fn locate() -> Result<Gathered> {
    question(
        "gather",
        json!({"groups": [], "variables": [], "service_variables": [], "most_hosts": 0}),
    )
}

/// The folder that holds `ansible_collections/muster/hpc`, unless Ansible looks there by itself.
pub fn collections_folder() -> Result<Option<PathBuf>> {
    let reply: Value = question("collections_folder", json!({}))?;
    Ok(reply["folder"].as_str().map(PathBuf::from))
}

/// `variables` are shell patterns of the names that stay behind.
pub fn bundle_contents(
    hosts: &[String],
    collections: &[String],
    variables: &[&str],
    deploy_key: &Option<String>,
) -> Result<Contents> {
    question(
        "bundle_contents",
        json!({"hosts": hosts, "collections": collections, "variables": variables, "deploy_key": deploy_key}),
    )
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

fn question<T: DeserializeOwned>(request: &str, arguments: Value) -> Result<T> {
    send(request, arguments)?;
    let mut lines = io::stdin().lines();
    let line = lines.find(|line| !line.as_ref().is_ok_and(String::is_empty));
    let line =
        line.context("no answer came; this module runs only through Muster's action plugin")??;
    // Serde's own message could quote a variable.
    serde_json::from_str(&line).map_err(|error| {
        anyhow!(
            "the answer to `{request}` is unreadable at byte {}",
            error.column()
        )
    })
}
