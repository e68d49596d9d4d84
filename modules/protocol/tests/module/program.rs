use muster_protocol::Program;

#[test]
fn input_larger_than_a_pipe_does_not_block() {
    let input = "x".repeat(1 << 20);
    assert!(Program::new("cat").input(&*input).run().unwrap() == input);
}

#[test]
fn a_failure_gives_the_command_and_its_complaint_and_not_its_input() {
    let failing = Program::new("sh").args(["-c", "echo $LC_ALL >&2; exit 3"]);
    assert_eq!(
        failing.input("hunter2").run().unwrap_err().to_string(),
        "`sh -c echo $LC_ALL >&2; exit 3` failed (exit status: 3): C"
    );
}
