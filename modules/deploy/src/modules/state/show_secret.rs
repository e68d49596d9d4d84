use anyhow::Result;
use muster_protocol::{Module, Nothing, Secret, Task};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::dialogue;

pub struct ShowSecret;

/// Print a secret on the screen, and into no log or result.
#[derive(Deserialize, JsonSchema)]
pub struct Args {
    /// The secret.
    value: Secret,
}

impl Module for ShowSecret {
    const NAME: &str = "show_secret";
    const EXAMPLES: &str = r#"
- name: Show the database's password
  muster.hpc.show_secret:
    value: "{{ secrets_store.database_password }}"
  run_once: true
  delegate_to: localhost
  no_log: true
"#;
    type Args = Args;
    type Output = Nothing;

    fn run(args: Args, _: &mut Task) -> Result<Nothing> {
        dialogue::show_privately(args.value.expose()).map(|()| Nothing {})
    }
}
