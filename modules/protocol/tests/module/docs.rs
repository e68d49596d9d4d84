use muster_protocol::docs::options;
use serde_json::json;

use crate::sample::Args;

#[test]
fn options_come_from_the_argument_type() {
    let options = options::<Args>();
    let wanted = json!({
        "name": {"description": ["The service."], "type": "str", "required": true},
        "enabled": {"description": ["Whether it runs."], "type": "bool", "aliases": ["running"]},
        "port": {"description": ["Where it listens."], "type": "int", "default": 22},
        "weight": {"description": [], "type": "float"},
        "tags": {"description": [], "type": "list", "elements": "str", "default": []},
        "limits": {"description": [], "type": "dict", "default": {}},
        "mishap": {"description": ["What goes wrong."], "type": "str", "choices": ["leak", "panic", "overflow"]},
        "users": {
            "description": ["The accounts."], "type": "list", "elements": "dict", "default": [],
            "suboptions": {
                "uid": {"description": ["Its number."], "type": "int", "required": true},
                "password": {"description": ["Its password."], "type": "str", "no_log": true},
                "address": {"description": [], "type": "str"},
            },
        },
    });
    for (name, option) in wanted.as_object().unwrap() {
        assert_eq!(options[name], *option, "{name}");
    }
}
