//! Modules that have an argument of every kind, and misbehave on request.

use std::collections::BTreeMap;
use std::net::IpAddr;

use anyhow::{Result, anyhow};
use muster_protocol::{Entry, Module, Nothing, Secret, Task};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

pub fn modules() -> [Entry; 2] {
    [Entry::of::<Sample>(), Entry::of::<Bare>()]
}

/// Keep a service's accounts.
///
/// It has a second paragraph,
/// of two lines.
#[derive(Deserialize, Serialize, JsonSchema)]
pub struct Args {
    /// The service.
    name: String,
    /// Whether it runs.
    #[schemars(extend("x-aliases" = ["running"]))]
    enabled: Option<bool>,
    /// Where it listens.
    #[serde(default = "default_port")]
    port: u16,
    weight: Option<f64>,
    #[schemars(extend("x-keep-empty" = true))]
    comment: Option<String>,
    #[serde(default)]
    #[schemars(extend("x-commas" = true))]
    tags: Vec<String>,
    #[serde(default)]
    lines: Vec<String>,
    #[serde(default)]
    limits: BTreeMap<String, u32>,
    /// The accounts.
    #[serde(default)]
    users: Vec<User>,
    /// What goes wrong.
    mishap: Option<Mishap>,
}

fn default_port() -> u16 {
    22
}

#[derive(Deserialize, Serialize, JsonSchema)]
struct User {
    /// Its number.
    uid: u32,
    /// Its password.
    password: Option<Secret>,
    address: Option<IpAddr>,
}

#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Mishap {
    Leak,
    Panic,
    Overflow,
}

#[derive(Serialize, JsonSchema)]
pub struct Output {
    /// The arguments, as they were understood.
    args: Value,
    check_mode: bool,
}

struct Sample;

impl Module for Sample {
    const NAME: &str = "sample";
    const EXAMPLES: &str = "\n- sample: {name: web}\n";
    type Args = Args;
    type Output = Output;

    fn run(args: Args, task: &mut Task) -> Result<Output> {
        let passwords = args.users.iter().flat_map(|user| &user.password);
        let forms = passwords.map(Secret::expose).map(|it| {
            let last_line = it.lines().last().unwrap_or_default();
            format!("{it} {it:?} {last_line}")
        });
        let leak = Vec::from_iter(forms).join(" ");
        tracing::info!("starting the sample");
        tracing::debug!("about to keep the accounts");
        if args.enabled == Some(true) {
            task.change_text("service", "off\n", "on\n");
        }
        match args.mishap {
            None => Ok(Output {
                args: json!(args),
                check_mode: task.check_mode,
            }),
            Some(Mishap::Panic) => panic!("{leak}"),
            Some(Mishap::Overflow) => unreachable!(),
            Some(Mishap::Leak) => {
                task.warn(&leak);
                task.change_text(&leak, &leak, &leak);
                Err(anyhow!(leak).context("it said"))
            }
        }
    }
}

#[derive(Deserialize, JsonSchema)]
struct NoArgs {}

struct Bare;

impl Module for Bare {
    const NAME: &str = "bare";
    const EXAMPLES: &str = "";
    type Args = NoArgs;
    type Output = Nothing;

    fn run(_: NoArgs, _: &mut Task) -> Result<Nothing> {
        Ok(Nothing {})
    }
}
