use std::ffi::OsStr;
use std::io::Write;
use std::process::{Command, Output, Stdio};
use std::thread;

use anyhow::{Context, Result, bail};

/// Ansible's `become` may leave a PATH without the `sbin` folders.
const SYSTEM_PATH: &str = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

/// A system program, run without a shell and in the C locale. Secrets go in `input`, never in
/// arguments: those are logged and appear in errors.
pub struct Program {
    command: Command,
    input: Vec<u8>,
}

impl Program {
    pub fn new(name: impl AsRef<OsStr>) -> Self {
        let mut command = Command::new(name);
        let inherited = std::env::var("PATH").map(|path| format!(":{path}"));
        let path = SYSTEM_PATH.to_owned() + &inherited.unwrap_or_default();
        command.env("PATH", path).env("LC_ALL", "C");
        Self {
            command,
            input: Vec::new(),
        }
    }

    pub fn arg(mut self, arg: impl AsRef<OsStr>) -> Self {
        self.command.arg(arg);
        self
    }

    pub fn args(mut self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.command.args(args);
        self
    }

    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    pub fn input(mut self, input: impl Into<Vec<u8>>) -> Self {
        self.input = input.into();
        self
    }

    /// For a process that is not simply run to its end.
    pub fn into_command(self) -> Command {
        self.command
    }

    /// Runs it, and leaves the exit status to the caller.
    pub fn output(mut self) -> Result<Output> {
        let line = self.line();
        tracing::debug!("running {line}");
        let mut child = self
            .command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .with_context(|| format!("cannot run `{line}`"))?;
        let mut stdin = child.stdin.take().context("stdin is not a pipe")?;
        thread::scope(|scope| {
            // A program that leaves its input unread says why through its exit status.
            scope.spawn(move || stdin.write_all(&self.input).ok());
            Ok(child.wait_with_output()?)
        })
    }

    /// Runs it and returns its stdout. Any exit status but 0 is an error with what it printed.
    pub fn run(self) -> Result<String> {
        let line = self.line();
        let output = self.output()?;
        let stdout = String::from_utf8_lossy(&output.stdout);
        if output.status.success() {
            return Ok(stdout.into_owned());
        }
        let stderr = String::from_utf8_lossy(&output.stderr);
        let said = match stderr.trim() {
            "" => stdout.trim(),
            complaint => complaint,
        };
        bail!("`{line}` failed ({}): {said}", output.status)
    }

    fn line(&self) -> String {
        let words = std::iter::once(self.command.get_program()).chain(self.command.get_args());
        let words: Vec<_> = words.map(OsStr::to_string_lossy).collect();
        words.join(" ")
    }
}
