//! What a deploy host asks of the agent, and what the agent answers.

pub const SUBCOMMAND: &str = "agent";
pub const UNIT: &str = "muster-agent";
