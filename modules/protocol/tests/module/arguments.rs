use muster_protocol::args::Reader;
use serde_json::{Value, json};

use crate::ask;
use crate::sample::Args;

fn understood(key: &str, given: Value) -> Value {
    let answer = ask(json!({"name": "web", key: given}));
    assert_eq!(answer.get("msg"), None, "{key}: {given}");
    answer["args"][key].clone()
}

fn faults(request: Value) -> Vec<String> {
    let answer = ask(request);
    assert_eq!(answer["failed"], true, "{answer}");
    let lines = answer["msg"].as_str().unwrap().lines().skip(1);
    lines.map(|line| line.trim().to_owned()).collect()
}

#[test]
fn values_are_read_as_users_spell_them() {
    for (key, given, meant) in [
        ("enabled", json!("yes"), json!(true)),
        ("enabled", json!(" True "), json!(true)),
        ("enabled", json!("off"), json!(false)),
        ("enabled", json!(0), json!(false)),
        ("port", json!("6"), json!(6)),
        ("port", json!(6.0), json!(6)),
        ("weight", json!("0.5"), json!(0.5)),
        ("comment", json!(6), json!("6")),
        ("tags", json!("a, b,"), json!(["a", "b"])),
        ("tags", json!(r#"["a", "b"]"#), json!(["a", "b"])),
        ("lines", json!("a, b"), json!(["a, b"])),
        ("lines", json!("[section]"), json!(["[section]"])),
        ("lines", json!(r#"{"a": 1}"#), json!([r#"{"a": 1}"#])),
        ("limits", json!(r#"{"files": "6"}"#), json!({"files": 6})),
        (
            "users",
            json!({"uid": "6", "password": "", "address": "192.0.2.7\n"}),
            json!([{"uid": 6, "password": null, "address": "192.0.2.7"}]),
        ),
    ] {
        assert_eq!(understood(key, given.clone()), meant, "{key}: {given}");
    }
}

#[test]
fn empty_text_and_null_mean_the_default() {
    for nothing in [json!(""), json!(null)] {
        assert_eq!(understood("port", nothing.clone()), 22);
        assert_eq!(understood("enabled", nothing.clone()), json!(null));
        assert_eq!(understood("users", nothing.clone()), json!([]));
        assert_eq!(
            faults(json!({"name": nothing})),
            ["name: is needed; set it"]
        );
    }
    assert_eq!(understood("comment", json!("")), "");
}

#[test]
fn all_faults_come_at_once_each_with_its_path() {
    let users = json!([
        {"uid": 1, "address": "192.0.2"},
        {"uid": -1, "pasword": "x", "address": "web"},
        {},
        "alice",
    ]);
    let request = json!({
        "enabled": "maybe", "port": 65536, "weight": "NaN", "comment": true, "mishap": "none",
        "limits": {"files": 1.5}, "users": users, "tag": "a",
    });
    assert_eq!(
        faults(request),
        [
            "enabled: expected true or false, got text",
            "port: must be at most 65535",
            "weight: expected a number, got text",
            "comment: expected text, got a boolean; put it in quotes",
            "mishap: must be one of: leak, panic, overflow",
            "limits.files: expected a whole number, got a number",
            "users[0].address: expected an IP address, such as 192.0.2.7",
            "users[1].uid: must be at least 0",
            "users[1].pasword: unknown key; the nearest valid one is `password`",
            "users[1].address: expected an IP address, such as 192.0.2.7",
            "users[2].uid: is needed; set it",
            "users[3]: expected a mapping, got text",
            "tag: unknown key; the nearest valid one is `tags`",
            "name: is needed; set it",
        ]
    );
}

#[test]
fn an_alias_is_another_name_for_one_argument() {
    assert_eq!(
        ask(json!({"name": "web", "running": "no"}))["args"]["enabled"],
        false
    );
    assert_eq!(
        faults(json!({"name": "web", "enabled": true, "running": true})),
        ["running: `enabled` is given under two names; keep one"]
    );
}

#[test]
fn a_module_without_arguments_takes_none() {
    assert_eq!(
        ask(json!({"_ansible_module_name": "bare"})),
        json!({"changed": false})
    );
    assert_eq!(
        faults(json!({"_ansible_module_name": "bare", "state": "absent"})),
        ["state: unknown key; none is taken here, so remove it"]
    );
}

#[test]
fn a_reading_keeps_the_keys_that_have_no_fault() {
    let given = json!({"name": "web", "name.first": "w", "port": "x", "tags": "a"});
    let reading = Reader::<Args>::default().read(given.as_object().cloned().unwrap());
    let paths = Vec::from_iter(reading.faults.iter().map(|fault| &*fault.path));
    assert_eq!(paths, ["name.first", "port"]);
    let value = json!(reading.value);
    assert_eq!(
        json!([value["name"], value["port"], value["tags"]]),
        json!(["web", 22, ["a"]])
    );
}

#[test]
fn no_fault_quotes_a_value() {
    let secret = "hunter2";
    let found = faults(json!({
        "name": [secret], "enabled": secret, "port": secret, "mishap": secret, "limits": secret,
        "users": [secret, {"uid": secret, "address": secret, "pasword": secret, "password": {secret: secret}}],
    }));
    assert_eq!(found.len(), 10, "{found:?}");
    assert!(!found.concat().contains(secret), "{found:?}");
}
