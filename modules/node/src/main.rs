//! The nodes' binary: every module that runs on a cluster's own machines.

mod modules;
mod system;

use std::io::{self, Write};
use std::process::ExitCode;

fn main() -> ExitCode {
    if std::env::args()
        .nth(1)
        .is_some_and(|it| it == "--describe-slurm")
    {
        let tables = serde_json::json!(modules::slurm::slurm_conf::page::tables());
        return ExitCode::from(u8::from(writeln!(io::stdout(), "{tables}").is_err()));
    }
    muster_protocol::serve(modules::ALL)
}
