//! The nodes' binary: every module that runs on a cluster's own machines.

mod system;

use std::process::ExitCode;

fn main() -> ExitCode {
    muster_protocol::serve(&[])
}
