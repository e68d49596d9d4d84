//! What this host is: its distribution, hardware, accounts and processes.

pub mod bounded;
pub mod family;
pub mod machine;
pub mod munge;
pub mod nvswitch;
pub mod owners;
pub mod processes;
pub mod proxy;
pub mod selinux;
pub mod takeover;
