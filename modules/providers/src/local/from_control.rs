//! The provider as control has it: every request goes to the broker.

use std::path::PathBuf;

use anyhow::{Context, Result, anyhow};
use async_trait::async_trait;
use muster_planner::observed::{HostKeys, Observed, ServerId};
use muster_planner::plan::{Op, Scope};
use muster_protocol::{Secret, Task};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufStream};
use tokio::net::UnixStream;

use super::broker::{Answer, Question};
use super::helper::Request;
use crate::engine::{Boot, Engine, Proposal, Runner};
use crate::stepwise;

pub struct FromControl {
    socket: PathBuf,
}

impl FromControl {
    pub fn new(credential: &Secret) -> Self {
        let socket = credential.expose().into();
        Self { socket }
    }

    async fn ask(&self, question: Question) -> Result<Option<Observed>> {
        let connection = UnixStream::connect(&self.socket).await;
        let mut connection =
            BufStream::new(connection.context("the local provider does not answer; run site.yml")?);
        connection
            .write_all((serde_json::to_string(&question)? + "\n").as_bytes())
            .await?;
        connection.flush().await?;
        let mut line = String::new();
        connection.read_line(&mut line).await?;
        let answer: Answer =
            serde_json::from_str(&line).context("the local provider gave no answer")?;
        answer.map_err(|error| anyhow!(error))
    }
}

#[async_trait(?Send)]
impl Engine for FromControl {
    async fn observe(&self) -> Result<Observed> {
        self.ask(None)
            .await?
            .context("the local provider listed nothing")
    }

    async fn propose<'a>(
        &'a self,
        runner: &'a dyn Runner,
        scope: &'a Scope,
        task: &Task,
    ) -> Result<Box<dyn Proposal + 'a>> {
        stepwise::propose(self, runner, scope, task).await
    }

    async fn claim(&self, _: &str) -> Result<()> {
        Ok(())
    }

    async fn execute(&self, op: &Op, boot: Option<&Boot>) -> Result<()> {
        let (op, boot) = (Box::new(op.clone()), boot.cloned());
        self.ask(Some(Request::Execute { op, boot }))
            .await
            .map(drop)
    }

    async fn set_host_keys(&self, server: &ServerId, keys: &HostKeys) -> Result<()> {
        let (server, keys) = (server.clone(), keys.clone());
        self.ask(Some(Request::SetHostKeys { server, keys }))
            .await
            .map(drop)
    }
}
