//! One secret, as an admin names it.

use anyhow::{Result, bail, ensure};
use muster_protocol::Secret;
use muster_protocol::failure::Failure;
use muster_requests::cluster_secrets::{Args, Host, LOGIN, Secrets};

use super::store::Stored;
use super::{guests, munge};

pub enum Name<'a> {
    MungeKey,
    DatabasePassword,
    ProxyPassword,
    LogsPassword,
    HostAuthority,
    Guest(String),
    HostKey(&'a Host),
}

impl<'a> Name<'a> {
    pub fn parse(text: &str, args: &'a Args) -> Result<Self> {
        let wanted = text.trim().strip_prefix("host_key:");
        let host = args.hosts.iter().find(|it| wanted == Some(&it.host));
        Ok(match (text.trim(), host) {
            ("munge_key", _) => Self::MungeKey,
            ("database_password", _) => Self::DatabasePassword,
            ("proxy_password", _) => Self::ProxyPassword,
            ("logs_password", _) => Self::LogsPassword,
            (name, _) if guests::names(args).any(|it| it == name) => Self::Guest(name.into()),
            ("host_authority", _) => Self::HostAuthority,
            (_, Some(host)) => Self::HostKey(host),
            _ => bail!(Failure::input(
                "there is no such secret; name munge_key, database_password, proxy_password, logs_password, host_authority, host_key:HOST or a guest"
            )),
        })
    }

    pub fn value(&self, args: &Args, secrets: &Secrets, stored: &Stored) -> Option<Secret> {
        match self {
            Self::MungeKey => Some(secrets.munge_key.clone()),
            Self::DatabasePassword => Some(secrets.database_password.clone()),
            Self::ProxyPassword => Some(secrets.proxy_password.clone()),
            Self::LogsPassword => Some(secrets.logs_password.clone()),
            Self::Guest(name) => args
                .guest_passphrase
                .as_ref()
                .or(stored.guests.get(name))
                .cloned(),
            Self::HostAuthority => stored.host_authority.clone(),
            Self::HostKey(it) => secrets.private_keys.get(&it.host).cloned(),
        }
    }

    /// It is then generated like any that is missing.
    pub fn forget(&self, args: &Args, stored: &mut Stored) -> Result<()> {
        let is_given = |name: &str| args.host_keys.contains_key(name);
        let (variable, is_overridden) = match self {
            Self::MungeKey => ("secrets_munge_key", args.munge_key.is_some()),
            Self::DatabasePassword => (
                "secrets_database_password",
                args.database_password.is_some(),
            ),
            Self::Guest(_) => (
                "basic_users_guest_passphrase",
                args.guest_passphrase.is_some(),
            ),
            Self::HostAuthority | Self::ProxyPassword | Self::LogsPassword => ("", false),
            Self::HostKey(it) => (
                "secrets_host_keys",
                is_given(&it.host) || (it.login && is_given(LOGIN)),
            ),
        };
        ensure!(
            !is_overridden,
            Failure::input(format!(
                "the inventory sets this secret; change {variable} there, and run site.yml"
            ))
        );
        if matches!(self, Self::MungeKey) && !args.end_jobs {
            munge::check_no_job_runs()?;
        }
        match self {
            Self::MungeKey => stored.munge_key.take(),
            Self::DatabasePassword => stored.passwords.remove("database"),
            Self::ProxyPassword => stored.passwords.remove("proxy"),
            Self::LogsPassword => stored.passwords.remove("logs"),
            Self::Guest(name) => stored.guests.remove(name),
            Self::HostAuthority => stored.host_authority.take(),
            Self::HostKey(it) if it.login => stored.login_host_key.take(),
            Self::HostKey(it) => stored.host_keys.remove(&it.host),
        };
        Ok(())
    }
}
