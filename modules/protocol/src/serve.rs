//! The `main` of a module binary.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::os::fd::AsFd;
use std::process::ExitCode;

use anyhow::{Context, Result, anyhow};
use serde::Deserialize;
use serde_json::{Map, Value};

use crate::module::{Entry, answer};
use crate::task::Task;

/// The first line of a session. A login's own messages may come before it.
pub const READY: &str = "muster-ready";

/// Its argument is an args file, `-` for stdin, `--session` or `--describe`.
pub fn serve(modules: &[Entry]) -> ExitCode {
    let result = match std::env::args().nth(1).as_deref().unwrap_or("-") {
        "--session" => return ExitCode::from(u8::from(session(modules).is_err())),
        "--describe" => modules.iter().map(|module| (module.describe)()).collect(),
        "-" => reply(modules, read_request(io::stdin().lock())),
        path => {
            let file = File::open(path).with_context(|| format!("cannot open {path}"));
            reply(
                modules,
                file.and_then(|file| read_request(BufReader::new(file))),
            )
        }
    };
    let written = writeln!(io::stdout(), "{result}");
    ExitCode::from(u8::from(written.is_err() || result["failed"] == true))
}

/// Answers each line of stdin with one line, until stdin ends.
fn session(modules: &[Entry]) -> io::Result<()> {
    // These copies close when a program starts, so none can read a request or write among the answers.
    let requests = File::from(io::stdin().as_fd().try_clone_to_owned()?);
    let mut answers = File::from(io::stdout().as_fd().try_clone_to_owned()?);
    rustix::stdio::dup2_stdin(File::open("/dev/null")?)?;
    rustix::stdio::dup2_stdout(io::stderr())?;
    answers.write_all(format!("{READY}\n").as_bytes())?;
    for line in BufReader::new(requests).split(b'\n') {
        let line = line?;
        if !line.trim_ascii().is_empty() {
            let request = serde_json::from_slice(&line).map_err(unreadable);
            answers.write_all(format!("{}\n", reply(modules, request)).as_bytes())?;
        }
    }
    Ok(())
}

fn reply(modules: &[Entry], request: Result<Map<String, Value>>) -> Value {
    match request {
        Ok(request) => answer(modules, request),
        Err(error) => Task::default().finish(Err(error)),
    }
}

/// Reads one JSON object and no further, so that stdin stays free for a dialogue.
fn read_request(input: impl Read) -> Result<Map<String, Value>> {
    Map::deserialize(&mut serde_json::Deserializer::from_reader(input)).map_err(unreadable)
}

/// Serde's own message could quote an argument.
fn unreadable(error: serde_json::Error) -> anyhow::Error {
    let (line, column) = (error.line(), error.column());
    anyhow!("the arguments are not a JSON object (line {line}, column {column})")
}
