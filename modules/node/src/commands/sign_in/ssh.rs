//! The second factor for sshd. PAM runs these steps, which ask control. Munge proves that root speaks at both ends.

use std::env;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use muster_protocol::Program;
use serde::de::DeserializeOwned;
use ssh_key::rand_core::{OsRng, RngCore};

use super::codes::{Enrolment, Verdict};
use super::{Question, answer, settings};

const PATIENCE: Duration = Duration::from_secs(20);
const LONGEST_MESSAGE: u64 = 1 << 17;

fn seal(text: String) -> Result<String> {
    Program::new("munge")
        .arg("--restrict-uid=0")
        .input(text)
        .run()
}

fn unseal(from: impl Read) -> Result<String> {
    let mut credential = String::new();
    BufReader::new(from.take(LONGEST_MESSAGE)).read_line(&mut credential)?;
    let printed = Program::new("unmunge")
        .args(["--keys=UID", "--numeric"])
        .input(credential)
        .run()?;
    let (sender, text) = printed.split_once("\n\n").context("it is empty")?;
    ensure!(
        sender.split_whitespace().nth(1) == Some("0"),
        "it is not root's"
    );
    Ok(text.into())
}

/// On control, for one connection.
pub fn serve() -> Result<String> {
    let (nonce, question): (u64, Question) = serde_json::from_str(&unseal(io::stdin())?)?;
    ensure!(
        !matches!(question, Question::Identity { .. }),
        "only the portal asks that"
    );
    seal(format!("[{nonce},{}]", answer(question)?))
}

fn ask<T: DeserializeOwned>(question: Question) -> Result<T> {
    let exchange = || {
        let mut control = TcpStream::connect_timeout(&settings()?.control, PATIENCE)?;
        control.set_read_timeout(Some(PATIENCE))?;
        let nonce = OsRng.next_u64();
        control.write_all(seal(serde_json::to_string(&(nonce, question))?)?.as_bytes())?;
        let (echo, answer): (u64, T) = serde_json::from_str(&unseal(control)?)?;
        ensure!(echo == nonce, "it answers another question");
        Ok(answer)
    };
    exchange().context("the control node cannot check your code just now; try again later")
}

fn user_and_attempt() -> Result<(String, String)> {
    Ok((env::var("PAM_USER")?, env::var("SSH_CONNECTION")?))
}

/// sshd names the methods that have succeeded so far.
pub fn is_first_factor() -> bool {
    env::var_os("SSH_AUTH_INFO_0").is_none_or(|it| it.is_empty())
}

/// sshd drops a connection whose prompt has more than 31 lines.
pub fn greet() -> Result<String> {
    let (user, attempt) = user_and_attempt()?;
    let Some::<Enrolment>(shown) = ask(Question::Enrolment { user, attempt })? else {
        return Ok(
            "As the password, type the one-time code of your app, or a recovery code.\n".into(),
        );
    };
    let (first, rest) = shown
        .recovery_codes
        .split_at(shown.recovery_codes.len() / 2);
    Ok(format!(
        "{}\nScan this with an app for one-time codes. Key: {}\n\
         Keep these codes,   {}\nfor a lost phone:   {}\n\
         As the password, type the one-time code of your app.\n",
        shown.blocks,
        shown.secret,
        first.join(" "),
        rest.join(" ")
    ))
}

pub fn check() -> Result<String> {
    let (user, attempt) = user_and_attempt()?;
    let code = io::read_to_string(io::stdin())?;
    match ask(Question::Code {
        user,
        attempt,
        code,
    })? {
        Verdict::Accepted => Ok(String::new()),
        Verdict::Refused(words) => bail!(words),
    }
}
