//! Running a program that may never end, as one that touches a hung mount or a broken GPU.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::os::unix::process::CommandExt;
use std::process::Stdio;
use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::Result;
use muster_protocol::Program;
use rustix::fs::{MemfdFlags, memfd_create};
use rustix::process::{Pid, Signal, kill_process_group};

const MOST_PRINTED: u64 = 1 << 24;

pub enum Ending {
    /// Each with all that it printed.
    Succeeded(String),
    Failed(String),
    Hung,
}

/// It does not wait for a process that the kernel cannot end. The output is kept in memory, since the disk may be full.
pub fn run(program: Program, seconds: u32) -> Ending {
    run_until(program, seconds, None)
}

/// The program has also failed as soon as `is_hopeless` says so of what it has printed.
pub fn run_until(program: Program, seconds: u32, is_hopeless: Option<fn(&str) -> bool>) -> Ending {
    attempt(program, seconds, is_hopeless)
        .unwrap_or_else(|error| Ending::Failed(format!("{error:#}")))
}

/// What it prints, if it succeeds in time.
pub fn printed(program: Program, seconds: u32) -> Option<String> {
    match run(program, seconds) {
        Ending::Succeeded(printed) => Some(printed),
        Ending::Failed(_) | Ending::Hung => None,
    }
}

fn attempt(
    program: Program,
    seconds: u32,
    is_hopeless: Option<fn(&str) -> bool>,
) -> Result<Ending> {
    let output = File::from(memfd_create("output", MemfdFlags::CLOEXEC)?);
    let mut child = (program.into_command().stdin(Stdio::null()))
        .stdout(output.try_clone()?)
        .stderr(output.try_clone()?)
        .process_group(0)
        .spawn()?;
    let started = Instant::now();
    let ending = loop {
        if let Some(status) = child.try_wait()? {
            return text_of(&output).map(if status.success() {
                Ending::Succeeded
            } else {
                Ending::Failed
            });
        }
        if started.elapsed().as_secs() >= seconds.into() {
            break Ending::Hung;
        }
        if let Some(is_hopeless) = is_hopeless
            && let printed = text_of(&output)?
            && is_hopeless(&printed)
        {
            break Ending::Failed(printed);
        }
        sleep(Duration::from_millis(2) + started.elapsed() / 10);
    };
    kill_process_group(Pid::from_child(&child), Signal::KILL).ok();
    Ok(ending)
}

/// It leaves the file's position, which the program shares, as it is.
fn text_of(output: &File) -> Result<String> {
    let mut bytes = vec![0; output.metadata()?.len().min(MOST_PRINTED) as usize];
    output.read_exact_at(&mut bytes, 0)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}
