//! The services' variables that reach a configuration file or a mail header, and that no module checks.

use serde_json::Value;

use crate::fault::Faults;
use crate::inventory::Inventory;

/// None is a secret, so reading them asks no vault or password store.
pub const ONE_LINE_VARIABLES: [&str; 16] = [
    "cvmfs_eessi_version",
    "freeipa_domain",
    "freeipa_principal",
    "freeipa_servers",
    "mail_domain",
    "mail_relay",
    "mail_sender",
    "mail_user",
    "monitoring_admins",
    "monitoring_expiries",
    "portal_names",
    "portal_proxy_user",
    "software_default_modules",
    "software_module_paths",
    "sshd_jobs_exempt_group",
    "zenith_registrar_url",
];

pub(super) fn check(inventory: &Inventory, faults: &mut Faults) {
    for (name, host) in &inventory.hosts {
        for (variable, value) in &host.service_vars {
            if has_line_break(value) {
                let problem =
                    "it holds a line break or a control character; keep each value to one line";
                faults.add_for(name, variable, problem);
            }
        }
    }
}

/// The line end that a file, a vault or YAML's `|` leaves is dropped where the value is used.
fn has_line_break(value: &Value) -> bool {
    let is_broken = |text: &str| {
        let breaks = |c: char| c.is_control() || matches!(c, '\u{2028}' | '\u{2029}');
        text.trim().contains(breaks)
    };
    match value {
        Value::String(text) => is_broken(text),
        Value::Array(items) => items.iter().any(has_line_break),
        Value::Object(entries) => {
            (entries.iter()).any(|(key, it)| is_broken(key) || has_line_break(it))
        }
        _ => false,
    }
}
