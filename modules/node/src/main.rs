//! The nodes' binary: every module that runs on a cluster's own machines.

mod commands;
mod modules;
mod system;

use std::io::{self, Write};
use std::process::ExitCode;

fn main() -> ExitCode {
    let words = Vec::from_iter(std::env::args_os().map(|it| it.to_string_lossy().into_owned()));
    let words = Vec::from_iter(words.iter().map(String::as_str));
    if let [program, rest @ ..] = &words[..]
        && program.rsplit('/').next() == Some("muster")
    {
        return commands::run(rest);
    }
    if words.get(1) == Some(&"--describe-slurm") {
        let tables = serde_json::json!(modules::slurm::slurm_conf::page::tables());
        return ExitCode::from(u8::from(writeln!(io::stdout(), "{tables}").is_err()));
    }
    muster_protocol::serve(modules::ALL)
}
