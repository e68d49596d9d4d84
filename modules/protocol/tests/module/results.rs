use muster_protocol::Secret;
use serde_json::{Value, json};

use crate::ask;

#[test]
fn check_mode_reaches_the_module_and_a_change_is_still_reported() {
    for check_mode in [false, true] {
        let answer =
            ask(json!({"name": "web", "enabled": true, "_ansible_check_mode": check_mode}));
        assert_eq!(answer["check_mode"], check_mode);
        assert_eq!(answer["changed"], true);
    }
    assert_eq!(ask(json!({"name": "web"}))["changed"], false);
}

#[test]
fn a_diff_comes_only_when_it_is_asked_for() {
    let diff = |wanted| {
        ask(json!({"name": "web", "enabled": true, "_ansible_diff": wanted}))["diff"].take()
    };
    assert_eq!(diff(false), Value::Null);
    assert_eq!(
        diff(true),
        json!([{"before_header": "service", "before": "off\n", "after_header": "service", "after": "on\n"}])
    );
}

#[test]
fn an_unknown_module_is_a_failure_that_lists_the_known() {
    assert_eq!(
        ask(json!({"_ansible_module_name": "other"})),
        json!({"changed": false, "failed": true, "msg": "_ansible_module_name must be one of: sample, bare"})
    );
}

fn leaking(passwords: &[Value]) -> Value {
    let users = Vec::from_iter(passwords.iter().map(|it| json!({"uid": 1, "password": it})));
    ask(json!({"name": "web", "users": users, "mishap": "leak", "_ansible_diff": true}))
}

#[test]
fn no_message_warning_or_diff_holds_a_secret() {
    for passwords in [
        vec![json!("hunter2")],
        vec![json!(20240607)],
        vec![json!("pässwörd")],
        vec![json!(r#"with"quote\"#)],
        vec![json!("first line\nsecond line")],
        vec![json!("hunter2"), json!("hunter2-and-more")],
    ] {
        let masked = vec![r#"******** "********" ********"#; passwords.len()].join(" ");
        let diff = json!({"before_header": masked, "before": masked, "after_header": masked, "after": masked});
        assert_eq!(
            leaking(&passwords),
            json!({"changed": true, "failed": true, "msg": format!("it said: {masked}"), "warnings": [masked], "diff": [diff]}),
        );
    }
}

#[test]
fn the_mark_of_a_locked_account_is_no_secret() {
    assert_eq!(leaking(&[json!("!")])["msg"], r#"it said: ! "!" !"#);
}

#[test]
fn debug_output_hides_a_secret() {
    assert_eq!(
        format!("{:?}", Secret::from("hunter2".to_owned())),
        "********"
    );
}
