//! The second factor for sshd. PAM runs these steps, which ask control.

use std::env;
use std::io;

use anyhow::{Context, Result, bail, ensure};
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::codes::{Enrolment, Verdict};
use super::{Question, answer, settings};
use crate::system::host::munge;

/// On control, for one connection.
pub fn serve() -> Result<String> {
    munge::serve(|question| -> Result<Value> {
        ensure!(
            !matches!(question, Question::Identity { .. }),
            "only the portal asks that"
        );
        Ok(serde_json::from_str(&answer(question)?)?)
    })?;
    Ok(String::new())
}

fn ask<T: DeserializeOwned>(question: Question) -> Result<T> {
    let exchange = || munge::ask(settings()?.control, &question);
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
