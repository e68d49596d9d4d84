//! What a deploy host asks of the agent, and what the agent prints in reply.
//!
//! The words and the replies stay as they are: a deploy host talks to the agent of an earlier release until `site.yml`
//! has replaced it. `adhoc/wake.yml` spells out `wake`.

use std::collections::BTreeMap;
use std::io::Read;

use anyhow::{Context, Result, bail};

use super::memory::Roll;

pub const SUBCOMMAND: &str = "agent";
pub const UNIT: &str = "muster-agent";

#[derive(Clone, Debug, PartialEq)]
pub enum Command {
    /// Run as the service.
    Serve,
    /// Succeed when control's credential leads to the cluster.
    SignIn,
    /// Find a hook that control cannot run.
    Check,
    /// Have the service run this bundle. The reply is [`Started`].
    Start,
    /// Wait until the running pool nodes are configured from this bundle. The reply is [`Settled`].
    Settle,
    /// Keep off these hosts. The reply is [`Held`].
    Hold(Vec<String>),
    /// End the hold. A host that control could make again, and that is not named, has left and stays held.
    Release(Vec<String>),
    /// Add these hosts to the rolling rebuild. They come on standard input.
    Roll(Roll),
    /// Keep these pool hosts on from now.
    Wake { minutes: u32, hosts: Vec<String> },
}

impl Command {
    /// What follows [`SUBCOMMAND`] on the command line.
    pub fn words(&self) -> Vec<String> {
        let (name, rest) = match self {
            Self::Serve => ("serve", Vec::new()),
            Self::SignIn => ("sign-in", Vec::new()),
            Self::Check => ("check", Vec::new()),
            Self::Start => ("start", Vec::new()),
            Self::Settle => ("settle", Vec::new()),
            Self::Hold(hosts) => ("hold", hosts.clone()),
            Self::Release(hosts) => ("release", hosts.clone()),
            Self::Roll(_) => ("roll", Vec::new()),
            Self::Wake { minutes, hosts } => {
                ("wake", [&[minutes.to_string()], &hosts[..]].concat())
            }
        };
        [vec![name.to_owned()], rest].concat()
    }

    /// What goes to standard input.
    pub fn input(&self) -> Result<Vec<u8>> {
        Ok(match self {
            Self::Roll(roll) => serde_json::to_vec(roll)?,
            _ => Vec::new(),
        })
    }

    pub fn parse(words: &[String], input: impl Read) -> Result<Self> {
        let (name, rest) = words.split_first().context("name a command")?;
        Ok(match (&**name, rest) {
            ("serve", []) => Self::Serve,
            ("sign-in", []) => Self::SignIn,
            ("check", []) => Self::Check,
            ("start", []) => Self::Start,
            ("settle", []) => Self::Settle,
            ("hold", hosts) => Self::Hold(hosts.to_vec()),
            ("release", hosts) => Self::Release(hosts.to_vec()),
            ("roll", []) => Self::Roll(serde_json::from_reader(input)?),
            ("wake", [minutes, hosts @ ..]) => {
                let minutes = minutes.trim().parse().ok();
                Self::Wake {
                    minutes: minutes.context("wake_minutes must be a whole number")?,
                    hosts: hosts.to_vec(),
                }
            }
            _ => bail!("`{SUBCOMMAND}` is for Muster's own use"),
        })
    }
}

/// The line that the agent prints. Where there is no agent, nothing is printed, which reads as the default.
pub trait Reply: Default {
    fn line(&self) -> String;
    fn parse(printed: &str) -> Result<Self>;
}

#[derive(Debug, Default, PartialEq)]
pub struct Started {
    pub changed: bool,
}

impl Reply for Started {
    fn line(&self) -> String {
        if self.changed { "changed" } else { "" }.to_owned()
    }

    fn parse(printed: &str) -> Result<Self> {
        let changed = !printed.trim().is_empty();
        Ok(Self { changed })
    }
}

#[derive(Debug, Default, PartialEq)]
pub struct Settled {
    /// By host, why it is not configured from this bundle.
    pub problems: BTreeMap<String, String>,
}

impl Reply for Settled {
    fn line(&self) -> String {
        serde_json::json!(self.problems).to_string()
    }

    fn parse(printed: &str) -> Result<Self> {
        if printed.trim().is_empty() {
            return Ok(Self::default());
        }
        let problems = serde_json::from_str(printed)?;
        Ok(Self { problems })
    }
}

#[derive(Debug, Default, PartialEq)]
pub struct Held {
    /// The hosts that the agent is still working on, as one host list.
    pub busy: Option<String>,
}

impl Reply for Held {
    fn line(&self) -> String {
        self.busy.clone().unwrap_or_default()
    }

    fn parse(printed: &str) -> Result<Self> {
        let busy = Some(printed.trim().to_owned()).filter(|list| !list.is_empty());
        Ok(Self { busy })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn words(line: &str) -> Vec<String> {
        line.split_whitespace().map(str::to_owned).collect()
    }

    #[test]
    fn each_command_keeps_its_released_words() {
        let roll = Roll {
            batch_size: 2,
            ..Roll::default()
        };
        let wake = Command::Wake {
            minutes: 120,
            hosts: words("a b"),
        };
        for (command, line, input) in [
            (Command::Serve, "serve", ""),
            (Command::SignIn, "sign-in", ""),
            (Command::Check, "check", ""),
            (Command::Start, "start", ""),
            (Command::Settle, "settle", ""),
            (Command::Hold(words("a b")), "hold a b", ""),
            (Command::Release(Vec::new()), "release", ""),
            (
                Command::Roll(roll),
                "roll",
                r#"{"batch_size":2,"most_failures":0,"hosts":{}}"#,
            ),
            (wake, "wake 120 a b", ""),
        ] {
            assert_eq!(command.words(), words(line));
            assert_eq!(command.input().unwrap(), input.as_bytes());
            assert_eq!(
                Command::parse(&words(line), input.as_bytes()).unwrap(),
                command
            );
        }
    }

    #[test]
    fn other_words_are_refused() {
        for (line, message) in [
            ("", "name a command"),
            ("start now", "`agent` is for Muster's own use"),
            ("wake soon a", "wake_minutes must be a whole number"),
        ] {
            let error = Command::parse(&words(line), std::io::empty()).unwrap_err();
            assert_eq!(error.to_string(), message);
        }
    }

    fn is_printed_as<R: Reply + PartialEq + std::fmt::Debug>(reply: R, line: &str) {
        assert_eq!(reply.line(), line);
        assert_eq!(R::parse(&format!("{line}\n")).unwrap(), reply);
        assert_eq!(R::parse("").unwrap(), R::default());
    }

    #[test]
    fn each_reply_keeps_its_released_line() {
        is_printed_as(Started { changed: true }, "changed");
        is_printed_as(Started { changed: false }, "");
        let problems = [("a".to_owned(), "why".to_owned())].into();
        is_printed_as(Settled { problems }, r#"{"a":"why"}"#);
        is_printed_as(Settled::default(), "{}");
        let busy = Some("cpu-[0-1]".to_owned());
        is_printed_as(Held { busy }, "cpu-[0-1]");
        is_printed_as(Held::default(), "");
    }
}
