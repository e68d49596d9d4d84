//! One server: its files, its devices and the processes that run it.

pub mod broker_socket;
pub mod devices;
pub mod machine;
pub mod paths;
pub mod supervisor;
