//! One binary serves several modules; Ansible's `_ansible_module_name` picks among them.

use std::panic::{self, AssertUnwindSafe};
use std::sync::{Arc, OnceLock};

use anyhow::{Result, bail};
use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use crate::args::Reader;
use crate::failure::Failure;
use crate::faults::Faults;
use crate::task::{Account, Task};
use crate::{docs, logging};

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

#[derive(Clone, Copy)]
pub struct Entry {
    name: &'static str,
    run: fn(Map<String, Value>, &mut Task) -> Result<Value>,
    pub(crate) describe: fn() -> Value,
}

impl Entry {
    pub const fn of<M: Module>() -> Self {
        Self {
            name: M::NAME,
            run: run::<M>,
            describe: || docs::module::<M::Args, M::Output>(M::NAME, M::EXAMPLES),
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
            Err(Failure::input(format!(
                "{}: bad arguments:\n  {}",
                M::NAME,
                lines.join("\n  ")
            )))
        }
    }
}

/// Runs the module that the request names. Whatever happens, the result is one that Ansible reads.
pub fn answer(modules: &[Entry], request: Map<String, Value>) -> Value {
    let (internal, given): (Map<_, _>, Map<_, _>) = request
        .into_iter()
        .partition(|(key, _)| key.starts_with("_ansible_"));
    let internal = Value::Object(internal);
    let verbosity = internal["_ansible_verbosity"]
        .as_u64()
        .filter(|_| internal["_ansible_no_log"] != true);
    logging::set_verbosity(verbosity.unwrap_or(0));
    let mut task = Task::default();
    task.check_mode = internal["_ansible_check_mode"] == true;
    task.wants_diff = internal["_ansible_diff"] == true;

    let name = internal["_ansible_module_name"]
        .as_str()
        .unwrap_or_default();
    let output = dispatch(modules, ("_ansible_module_name", name), given, &mut task);
    task.finish(output)
}

/// Runs a module as one part of `task`, as a task of its own would run it.
pub fn run_part(
    modules: &[Entry],
    name: &str,
    given: Map<String, Value>,
    task: &mut Task,
) -> Account {
    task.part(|part| dispatch(modules, ("module", name), given, part))
}

/// `key` is what the caller gave the name under.
fn dispatch(
    modules: &[Entry],
    (key, name): (&str, &str),
    given: Map<String, Value>,
    task: &mut Task,
) -> Result<Value> {
    let name = name.rsplit('.').next();
    match modules.iter().find(|module| Some(module.name) == name) {
        Some(module) => without_panic(|| (module.run)(given, task)),
        None => {
            let names = Vec::from_iter(modules.iter().map(|module| module.name)).join(", ");
            Err(Failure::input(format!("{key} must be one of: {names}")))
        }
    }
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
