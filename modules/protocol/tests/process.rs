//! A module binary as Ansible meets it: arguments in, one line of JSON and an exit status out.

#[path = "module/sample.rs"]
mod sample;

use std::io::Write;
use std::process::{Command, ExitCode, Stdio};
use std::{env, fs};

use muster_protocol::{Program, answer, serve};
use serde_json::{Value, json};

const AS_MODULE: &str = "MUSTER_TEST_AS_MODULE";

fn main() -> ExitCode {
    if env::var_os(AS_MODULE).is_some() {
        return serve(&sample::modules());
    }
    a_file_and_stdin_give_the_same_answer();
    stdin_need_not_be_closed();
    unreadable_arguments_are_a_clean_failure();
    a_panic_is_a_clean_failure();
    each_panic_names_its_own_place();
    it_logs_only_when_verbose_and_allowed_to();
    a_session_answers_each_line_with_its_own_verbosity();
    it_describes_its_modules();
    ExitCode::SUCCESS
}

/// The answer, the exit status and stderr.
fn run(args: &[&str], input: &str) -> (Value, i32, String) {
    let module = Program::new(env::current_exe().unwrap()).env(AS_MODULE, "1");
    let output = module.args(args).input(input).output().unwrap();
    let stderr = String::from_utf8(output.stderr).unwrap();
    (
        serde_json::from_slice(&output.stdout).unwrap(),
        output.status.code().unwrap(),
        stderr,
    )
}

fn request(mut args: Value) -> Value {
    args["_ansible_module_name"] = "sample".into();
    args["name"] = "web".into();
    args
}

fn a_file_and_stdin_give_the_same_answer() {
    let request = request(json!({"port": "6"})).to_string();
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, &request).unwrap();
    let from_file = run(&[file.path().to_str().unwrap()], "");
    assert_eq!((&from_file.0["args"]["port"], from_file.1), (&json!(6), 0));
    assert_eq!(run(&["-"], &request), from_file);
    assert_eq!(run(&[], &request), from_file);
}

fn stdin_need_not_be_closed() {
    let mut module = Command::new("timeout");
    module
        .arg("30")
        .arg(env::current_exe().unwrap())
        .env(AS_MODULE, "1");
    let mut child = module
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .spawn()
        .unwrap();
    let mut stdin = child.stdin.take().unwrap();
    stdin
        .write_all(request(json!({})).to_string().as_bytes())
        .unwrap();
    assert!(child.wait().unwrap().success());
}

fn unreadable_arguments_are_a_clean_failure() {
    for (source, input, start) in [
        ("-", "", "the arguments are not a JSON object (line 1"),
        (
            "-",
            r#""hunter2""#,
            "the arguments are not a JSON object (line 1",
        ),
        (
            "-",
            "password=hunter2",
            "the arguments are not a JSON object (line 1",
        ),
        ("no-such-file", "", "cannot open no-such-file"),
    ] {
        let (answer, status, stderr) = run(&[source], input);
        let message = answer["msg"].as_str().unwrap();
        assert!(
            message.starts_with(start) && !message.contains("hunter2"),
            "{message}"
        );
        assert_eq!((&answer["failed"], status, &*stderr), (&json!(true), 1, ""));
    }
}

fn a_panic_is_a_clean_failure() {
    let args =
        json!({"mishap": "panic", "enabled": true, "users": [{"uid": 1, "password": "hunter2"}]});
    let (answer, status, stderr) = run(&[], &request(args).to_string());
    let message = answer["msg"].as_str().unwrap();
    assert!(
        message.starts_with("internal error at ") && message.contains("sample.rs:"),
        "{message}"
    );
    assert_eq!(
        answer,
        json!({"changed": true, "failed": true, "msg": message})
    );
    assert_eq!((status, &*stderr), (1, ""));
}

fn each_panic_names_its_own_place() {
    let message = |mishap| {
        let request = request(json!({"mishap": mishap}))
            .as_object()
            .cloned()
            .unwrap();
        answer(&sample::modules(), request)["msg"].take()
    };
    assert_ne!(message("panic"), message("overflow"));
}

fn it_logs_only_when_verbose_and_allowed_to() {
    for (verbosity, no_log, info, debug) in [
        (0, false, false, false),
        (1, false, true, false),
        (2, false, true, false),
        (3, false, true, true),
        (3, true, false, false),
    ] {
        let request = request(json!({"_ansible_verbosity": verbosity, "_ansible_no_log": no_log}));
        let stderr = run(&[], &request.to_string()).2;
        assert_eq!(stderr.contains("starting the sample"), info, "{request}");
        assert_eq!(stderr.contains("about to keep"), debug, "{request}");
    }
}

fn a_session_answers_each_line_with_its_own_verbosity() {
    let lines = [
        request(json!({"port": 1, "_ansible_verbosity": 3})).to_string(),
        "not JSON".into(),
        request(json!({"mishap": "panic"})).to_string(),
        request(json!({"port": 2, "_ansible_verbosity": 3, "_ansible_no_log": true})).to_string(),
    ];
    let module = Program::new(env::current_exe().unwrap()).env(AS_MODULE, "1");
    let output = module
        .arg("--session")
        .input(lines.join("\n"))
        .output()
        .unwrap();
    assert!(output.status.success());
    let stdout = String::from_utf8(output.stdout).unwrap();
    let answers = stdout.strip_prefix("muster-ready\n").unwrap().lines();
    let answers = answers.map(|line| serde_json::from_str::<Value>(line).unwrap());
    assert_eq!(
        Value::from_iter(answers.map(|it| json!([it["args"]["port"], it["failed"]]))),
        json!([[1, null], [null, true], [null, true], [2, null]])
    );
    let stderr = String::from_utf8(output.stderr).unwrap();
    assert_eq!(stderr.matches("about to keep").count(), 1);
}

fn it_describes_its_modules() {
    let pages = run(&["--describe"], "").0;
    let page = &pages[0];
    assert_eq!(
        json!([page["module"], pages[1]["module"]]),
        json!(["sample", "bare"])
    );
    assert_eq!(page["short_description"], "Keep a service's accounts");
    assert_eq!(
        page["description"],
        json!(["It has a second paragraph, of two lines."])
    );
    assert_eq!(page["examples"], "- sample: {name: web}\n");
    assert_eq!(page["options"]["port"]["default"], 22);
    assert_eq!(
        page["returns"]["args"],
        json!({"description": ["The arguments, as they were understood."], "type": "raw", "returned": "success"})
    );
}
