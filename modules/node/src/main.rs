//! The nodes' binary: every module that runs on a cluster's own machines.

mod basic_users;
mod etc_hosts;
mod faults;
mod system;

use std::process::ExitCode;

use muster_protocol::Entry;

fn main() -> ExitCode {
    muster_protocol::serve(&[
        Entry::of::<basic_users::BasicUsers>(),
        Entry::of::<etc_hosts::EtcHosts>(),
    ])
}
