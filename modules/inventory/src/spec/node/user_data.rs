//! Reading `node_user_data`.

use serde_json::{Map, Value};

/// The most generous cloud's.
const LONGEST_USER_DATA: usize = 256 << 10;

/// What Muster's way into the node depends on, with the variable to use in its place.
const RESERVED: [(&str, &str); 4] = [
    ("ssh_keys", "secrets_host_keys"),
    ("hostname", "node_fqdn"),
    ("fqdn", "node_fqdn"),
    ("manage_etc_hosts", "etc_hosts_extra_hosts"),
];

/// A message never quotes it.
pub(super) fn read(given: Option<&Value>) -> Result<Map<String, Value>, String> {
    if given.is_some_and(|it| it.to_string().len() > LONGEST_USER_DATA) {
        return Err(format!(
            "it has over {LONGEST_USER_DATA} bytes, which no cloud takes; move some into a hook"
        ));
    }
    let config = match given {
        None => return Ok(Map::new()),
        Some(Value::String(text)) => parse(text)?,
        Some(other) => other.clone(),
    };
    let config = match config {
        Value::Object(config) => config,
        Value::Null => Map::new(),
        _ => {
            return Err(
                "expected cloud-config, which is a mapping; put a script under `runcmd`".into(),
            );
        }
    };
    if let Some((key, instead)) = RESERVED.iter().find(|(key, _)| config.contains_key(*key)) {
        return Err(format!("Muster sets `{key}` itself; use {instead}"));
    }
    match ["users", "bootcmd"]
        .iter()
        .find(|key| config.get(**key).is_some_and(|it| !it.is_array()))
    {
        Some(key) => Err(format!("Muster adds to `{key}`; make it a list")),
        None => Ok(config),
    }
}

fn parse(text: &str) -> Result<Value, String> {
    // Cloud-init reads YAML 1.1, where `permissions: 0644` is octal.
    let options = serde_saphyr::options! { legacy_octal_numbers: true };
    serde_saphyr::from_str_with_options(text, options).map_err(|error| {
        let line = error.location().map_or(1, |at| at.line());
        format!("it is not valid YAML; mend line {line}")
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn read(text: &str) -> Result<Value, String> {
        super::read(Some(&json!(text))).map(Value::Object)
    }

    #[test]
    fn reads_yaml_as_cloud_init_does_however_it_was_saved() {
        let wanted = json!({"package_update": true, "write_files": [{"permissions": 420}, {"permissions": "0644"}]});
        let clean = "#cloud-config\npackage_update: yes\nwrite_files:\n- permissions: 0644\n- permissions: '0644'\n";
        assert_eq!(read(clean).unwrap(), wanted);
        assert_eq!(
            read(&format!("\u{feff}{}", clean.replace('\n', " \r\n"))).unwrap(),
            wanted
        );
    }

    #[test]
    fn refuses_without_quoting() {
        for text in [
            "#!/bin/sh\necho hunter2",
            "a: [hunter2",
            "ssh_keys: hunter2",
            "users: hunter2",
        ] {
            assert!(!read(text).unwrap_err().contains("hunter2"), "{text}");
        }
    }
}
