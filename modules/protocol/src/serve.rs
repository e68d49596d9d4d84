//! One binary serves several modules; Ansible's `_ansible_module_name` picks among them.

use std::io::{self, BufReader, Read, Write};
use std::panic::{self, AssertUnwindSafe};
use std::process::ExitCode;
use std::sync::{Arc, OnceLock};
use std::{env, fs};

use anyhow::{Context, Result, anyhow, bail};
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::args::Reader;
use crate::faults::Faults;
use crate::{Task, docs};

pub trait Module {
    const NAME: &'static str;
    /// Tasks for `ansible-doc`, as YAML.
    const EXAMPLES: &'static str;
    /// The first paragraph of its doc comment is the module's summary; the rest describes it.
    type Args: DeserializeOwned + JsonSchema;
    type Output: Serialize + JsonSchema;

    fn run(args: Self::Args, task: &mut Task) -> Result<Self::Output>;
}

/// The output of a module that only reports whether it changed something.
#[derive(Serialize, JsonSchema)]
pub struct Nothing {}

pub struct Entry {
    name: &'static str,
    run: fn(Map<String, Value>, &mut Task) -> Result<Value>,
    describe: fn() -> Value,
}

impl Entry {
    pub fn of<M: Module>() -> Self {
        Self {
            name: M::NAME,
            run: run::<M>,
            describe: docs::module::<M>,
        }
    }
}

fn run<M: Module>(given: Map<String, Value>, task: &mut Task) -> Result<Value> {
    let reading = Reader::<M::Args>::default().read(given);
    task.secrets = reading.secrets;
    match reading.value {
        Some(args) if reading.faults.is_empty() => Ok(serde_json::to_value(M::run(args, task)?)?),
        _ => {
            let mut faults = Faults::default();
            for fault in &reading.faults {
                faults.add(&fault.path, &fault.problem);
            }
            let lines = faults.lines();
            bail!("{}: bad arguments:\n  {}", M::NAME, lines.join("\n  "))
        }
    }
}

/// The `main` of a module binary. Its argument is an args file, `-` for stdin, or `--describe`.
pub fn serve(modules: &[Entry]) -> ExitCode {
    let source = env::args().nth(1).unwrap_or_else(|| "-".into());
    let result = if source == "--describe" {
        modules.iter().map(|module| (module.describe)()).collect()
    } else {
        match read_request(&source) {
            Ok(request) => answer(modules, request),
            Err(error) => Task::default().finish(Err(error)),
        }
    };
    let written = writeln!(io::stdout(), "{result}");
    ExitCode::from(u8::from(written.is_err() || result["failed"] == true))
}

/// Reads one JSON object and no further, so that stdin stays free for a dialogue.
fn read_request(source: &str) -> Result<Map<String, Value>> {
    let input: Box<dyn Read> = match source {
        "-" => Box::new(io::stdin().lock()),
        path => {
            let file = fs::File::open(path).with_context(|| format!("cannot open {path}"))?;
            Box::new(BufReader::new(file))
        }
    };
    // Serde's own message could quote an argument.
    Map::deserialize(&mut serde_json::Deserializer::from_reader(input)).map_err(|error| {
        let (line, column) = (error.line(), error.column());
        anyhow!("the arguments are not a JSON object (line {line}, column {column})")
    })
}

/// Runs the module that the request names. Whatever happens, the result is one that Ansible reads.
pub fn answer(modules: &[Entry], request: Map<String, Value>) -> Value {
    let (internal, given): (Map<_, _>, Map<_, _>) = request
        .into_iter()
        .partition(|(key, _)| key.starts_with("_ansible_"));
    let internal = Value::Object(internal);
    if internal["_ansible_verbosity"].as_u64() >= Some(3) && internal["_ansible_no_log"] != true {
        let log = tracing_subscriber::fmt().with_max_level(tracing::Level::DEBUG);
        log.with_writer(io::stderr).try_init().ok();
    }
    let mut task = Task::default();
    task.check_mode = internal["_ansible_check_mode"] == true;
    task.wants_diff = internal["_ansible_diff"] == true;

    let typed_name = internal["_ansible_module_name"].as_str();
    let name = typed_name.and_then(|name| name.rsplit('.').next());
    let outcome = match modules.iter().find(|module| Some(module.name) == name) {
        Some(module) => without_panic(|| (module.run)(given, &mut task)),
        None => {
            let names: Vec<_> = modules.iter().map(|module| module.name).collect();
            let names = names.join(", ");
            Err(anyhow!("_ansible_module_name must be one of: {names}"))
        }
    };
    task.finish(outcome)
}

/// Only the place of a panic is reported: its text may hold any value.
fn without_panic(work: impl FnOnce() -> Result<Value>) -> Result<Value> {
    let place = Arc::new(OnceLock::new());
    let noted = Arc::clone(&place);
    let earlier_hook = panic::take_hook();
    panic::set_hook(Box::new(move |panic| {
        noted.get_or_init(|| {
            panic
                .location()
                .map(|at| at.to_string())
                .unwrap_or_default()
        });
    }));
    let outcome = panic::catch_unwind(AssertUnwindSafe(work));
    panic::set_hook(earlier_hook);
    outcome.unwrap_or_else(|_| {
        let place = place.get().map_or("an unknown place", String::as_str);
        bail!("internal error at {place}; this is a bug in Muster, please report it")
    })
}
