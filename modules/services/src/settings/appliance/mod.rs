//! The StackHPC appliance's variables that Muster does not read, and what to write in their place.
//!
//! Names that another role may well own, such as `prometheus_*` and `nfs_server`, are not here.

mod fates;
mod reshape;
mod spelling;
mod value;

use serde_json::{Value, json};

use fates::{Fate, fate_of, is_musters_default};
use reshape::slurm_settings;
use spelling::respell;
use value::is_empty;

/// Whether the variable's value must be read, for [`advice`] to judge.
pub fn is_the_appliances(name: &str) -> bool {
    !matches!(fate_of(name), None | Some(Fate::Harmless))
}

/// Why the variable is refused, with the YAML to paste in its place; nothing when nothing would be lost.
///
/// `value` is `None` when its template cannot be rendered.
pub fn advice(name: &str, value: Option<&Value>) -> Option<String> {
    if value.is_some_and(|value| is_empty(value) || is_musters_default(name, value)) {
        return None;
    }
    let way_out = match fate_of(name)? {
        Fate::Harmless => return None,
        Fate::NoCounterpart => "it has no counterpart, so remove it".to_owned(),
        Fate::Instead(way) => format!("remove it: {way}"),
        Fate::Secret(variable, vault) => {
            format!("replace it with:\n{variable}: \"{{{{ {vault} }}}}\"")
        }
        Fate::Renamed(variable) => respell(variable, value, |value, spelling| {
            spelling.set(variable, value.clone())
        })?,
        Fate::Settings(variable) => respell(variable, value, |value, spelling| {
            spelling.set(variable, slurm_settings(value)?)
        })?,
        Fate::Setting(key) => respell(&format!("slurm_config.{key}"), value, |value, spelling| {
            spelling.set("slurm_config", slurm_settings(&json!({key: value}))?)
        })?,
        Fate::Reshaped(place, reshape) => respell(place, value, reshape)?,
    };
    Some(format!(
        "Muster does not read this variable of the StackHPC appliance; {way_out}"
    ))
}

#[cfg(test)]
mod tests;
