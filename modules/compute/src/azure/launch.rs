//! Making a pool host's server.

use std::time::Instant;

use anyhow::{Context, Result, bail, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use reqwest::header::HeaderMap;
use reqwest::{Method, StatusCode};
use serde_json::{Value, json};
use ssh_key::rand_core::OsRng;
use ssh_key::{Algorithm, PrivateKey};

use super::errors::{failure, has_status};
use super::listing::status;
use super::manager::{Call, POLL};
use super::{Azure, LIMIT, SERVERS, text};
use crate::NewServer;
use crate::failure::{Class, Failure};

/// Azure insists on an account with a key. Nobody has this key's private half.
const UNUSED: &str = "unused";
const KEY: &str = "/properties/osProfile/linuxConfiguration/ssh/publicKeys/0/keyData";

impl Azure {
    pub(super) async fn launch(&self, new: &NewServer<'_>) -> Result<()> {
        let (id, body) = (text(new.launch, "/id"), body(new)?);
        let mut call = Call::new(Method::PUT, format!("{id}?{SERVERS}")).with(&body);
        call.only_if_new = true;
        let outcome = match self.manager.run(&call, LIMIT).await {
            Err(error) if has_status(&error, StatusCode::PRECONDITION_FAILED) => {
                self.await_own(id, &body).await
            }
            outcome => outcome,
        };
        // A failed allocation leaves a server, which holds the name and the interface and cannot take new custom data.
        if outcome
            .as_ref()
            .is_err_and(|it| Failure::is(it, Class::NoRoom))
        {
            self.remove(id).await?;
        }
        outcome
    }

    /// After a reply was lost, and with it the link to the operation.
    async fn await_own(&self, id: &str, body: &Value) -> Result<()> {
        let (deadline, name) = (Instant::now() + LIMIT, id.rsplit('/').next().unwrap_or(id));
        while Instant::now() < deadline {
            let target = format!("{id}?{SERVERS}&$expand=instanceView");
            let machine = self.manager.get(&target).await?;
            ensure!(
                text(&machine, KEY).trim() == text(body, KEY),
                "Azure still has an earlier server {name}"
            );
            match text(&machine, "/properties/provisioningState") {
                "Succeeded" => return Ok(()),
                "Deleting" => bail!("{name} was deleted while it was being made"),
                "Failed" | "Canceled" => {
                    let view = &machine["properties"]["instanceView"];
                    let (code, message) = status(view, "ProvisioningState").unwrap_or_default();
                    let error =
                        json!({"error": {"code": code.rsplit('/').next(), "message": message}});
                    bail!(failure(StatusCode::OK, &HeaderMap::new(), &error));
                }
                _ => tokio::time::sleep(POLL).await,
            }
        }
        bail!("Azure has not made {name} in time")
    }
}

fn body(new: &NewServer) -> Result<Value> {
    let mut body = (new.launch.get("body").cloned())
        .with_context(|| format!("{} has no launch in the state; run provision.yml", new.host))?;
    let key = PrivateKey::random(&mut OsRng, Algorithm::Ed25519)?;
    let key = json!({
        "path": format!("/home/{UNUSED}/.ssh/authorized_keys"),
        "keyData": key.public_key().to_openssh()?,
    });
    for (name, value) in &new.tags {
        body["tags"][name] = json!(value);
    }
    let properties = &mut body["properties"];
    properties["hardwareProfile"] = json!({"vmSize": new.flavor});
    properties["storageProfile"]["imageReference"] = match urn(new.image) {
        Some([publisher, offer, sku, version]) => {
            json!({"publisher": publisher, "offer": offer, "sku": sku, "version": version})
        }
        None => json!({"id": new.image}),
    };
    properties["osProfile"] = json!({
        "computerName": new.host,
        "customData": BASE64_STANDARD.encode(new.user_data),
        "adminUsername": UNUSED,
        "linuxConfiguration": {"disablePasswordAuthentication": true, "ssh": {"publicKeys": [key]}},
    });
    Ok(body)
}

/// The parts of a marketplace image's name; `None` for a resource's id.
pub fn urn(image: &str) -> Option<[&str; 4]> {
    Vec::from_iter(image.split(':')).try_into().ok()
}
