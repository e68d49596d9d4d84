//! Cloudflare's API, version 4.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use async_trait::async_trait;
use muster_planner::dns::Key;
use muster_protocol::Secret;
use reqwest::{Client, Method};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Set, Zone, plain, quoted};

const PATIENCE: Duration = Duration::from_secs(60);

pub struct Cloudflare {
    client: Client,
    base: String,
    token: Secret,
}

#[derive(Deserialize)]
struct Record {
    id: String,
    content: String,
    ttl: u32,
}

impl Cloudflare {
    pub async fn connect(api: &str, token: Secret, zone: &str) -> Result<Self> {
        let client = Client::builder().timeout(PATIENCE).build()?;
        let mut this = Self {
            client,
            base: format!("{}/zones", api.trim_end_matches('/')),
            token,
        };
        let found = this
            .call(Method::GET, &format!("?name={zone}"), None)
            .await?;
        let id = found[0]["id"]
            .as_str()
            .with_context(|| format!("dns_zone: dns_cloudflare_token sees no zone {zone}"))?;
        this.base += &format!("/{id}/dns_records");
        Ok(this)
    }

    async fn call(&self, method: Method, path: &str, body: Option<Value>) -> Result<Value> {
        let mut request = self
            .client
            .request(method, format!("{}{path}", self.base))
            .bearer_auth(self.token.expose().trim());
        if let Some(body) = &body {
            request = request.json(body);
        }
        let mut reply: Value = request
            .send()
            .await
            .context("cannot reach Cloudflare")?
            .json()
            .await?;
        ensure!(
            reply["success"] == true,
            "Cloudflare refuses: {}",
            reply["errors"]
        );
        Ok(reply["result"].take())
    }

    async fn records(&self, (name, kind): &Key) -> Result<Vec<Record>> {
        let path = format!("?name.exact={name}&type={kind}&per_page=5000");
        Ok(serde_json::from_value(
            self.call(Method::GET, &path, None).await?,
        )?)
    }
}

#[async_trait(?Send)]
impl Zone for Cloudflare {
    async fn read(&self, key: &Key) -> Result<Option<Set>> {
        let records = self.records(key).await?;
        let values = records
            .iter()
            .map(|it| plain(&key.1, &it.content))
            .collect();
        Ok(records.first().map(|record| Set {
            ttl: record.ttl,
            values,
        }))
    }

    /// A batch takes effect as a whole, its deletions first.
    async fn write(&self, key: &Key, set: &Set) -> Result<()> {
        let (name, kind) = key;
        let deletes = Vec::from_iter(
            self.records(key)
                .await?
                .iter()
                .map(|it| json!({"id": it.id})),
        );
        let posts = set.values.iter().map(|value| {
            // Its proxy would not carry ssh.
            let mut record = json!({"name": name, "type": kind, "ttl": set.ttl, "proxied": false});
            match Vec::from_iter(value.split(' '))[..] {
                [algorithm, hash, fingerprint] if kind == "SSHFP" => {
                    let number = |text: &str| text.parse::<u8>().ok();
                    record["data"] = json!({"algorithm": number(algorithm), "type": number(hash), "fingerprint": fingerprint});
                }
                _ => record["content"] = quoted(kind, value).into(),
            }
            record
        });
        let batch = json!({"deletes": deletes, "posts": Vec::from_iter(posts)});
        self.call(Method::POST, "/batch", Some(batch))
            .await
            .map(drop)
    }
}
