//! Control's application credential, as narrow as the cloud allows.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use muster_inventory::vars::ControlCredential;
use muster_planner::observed::{Credential, Observed, Powers, ServerId};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::time::timeout;

use super::client::api::Api;
use super::client::api::Service::{self, Barbican, Cinder, Glance, Keystone, Neutron, Nova};
use super::client::config::Config;
use super::client::failure::{Class, Failure};
use super::client::identity::{Identity, is_refused_sign_in};
use super::cloud::Cloud;
use super::mark::{self, Role};
use super::record;
use super::resources::{Resource, Server};

/// Nova and Cinder make some of these calls themselves, with the token that they were given.
const FOR_SERVERS: [(Service, &str, &str); 16] = [
    (Nova, "GET", "/**"),
    (Nova, "POST", "/**/servers"),
    (Nova, "POST", "/**/servers/*/action"),
    (Nova, "POST", "/**/servers/*/metadata"),
    (Nova, "DELETE", "/**/servers/*"),
    (Neutron, "GET", "/**"),
    (Neutron, "PUT", "/**/ports/*"),
    (Glance, "GET", "/**"),
    (Cinder, "GET", "/**"),
    (Cinder, "POST", "/**/attachments**"),
    (Cinder, "PUT", "/**/attachments/*"),
    (Cinder, "DELETE", "/**/attachments/*"),
    // Nova reads the key of each encrypted volume that it connects. Secrets cannot be listed.
    (Barbican, "GET", "/**v1"),
    (Barbican, "GET", "/**v1/"),
    (Barbican, "GET", "/**/secrets/*"),
    (Barbican, "GET", "/**/secrets/*/payload"),
];
const FOR_VOLUMES: [(Service, &str, &str); 7] = [
    (Cinder, "POST", "/**/volumes"),
    (Cinder, "POST", "/**/volumes/*/action"),
    (Cinder, "DELETE", "/**/volumes/*"),
    // Cinder orders an encrypted volume's key, or copies its image's, and deletes it with the volume.
    (Barbican, "POST", "/**/orders/"),
    (Barbican, "GET", "/**/orders/*"),
    (Barbican, "POST", "/**/secrets/"),
    (Barbican, "DELETE", "/**/secrets/*"),
];
/// The roles that control gets, of those that the user has. Barbican's default policy asks for `creator`.
const ROLES: [&str; 3] = ["member", "reader", "creator"];
/// The deploy host may have no way to Barbican, which only Nova and Cinder need.
const BARBICAN_PATIENCE: Duration = Duration::from_secs(10);
/// One cheap request to each service.
const PROBES: [(Service, &str); 4] = [
    (Nova, "/servers?limit=1"),
    (Neutron, "/ports?limit=1"),
    (Cinder, "/volumes?limit=1"),
    (Glance, "/images?limit=1"),
];

/// The note in a credential's mark, and the entry in control's metadata.
#[derive(Deserialize, Serialize)]
struct Note {
    powers: Powers,
    region: String,
    user_id: String,
}

#[derive(Deserialize)]
struct Listed {
    id: String,
    description: Option<String>,
    project_id: String,
}

impl Cloud {
    fn credentials_path(&self) -> String {
        format!(
            "/users/{}/application_credentials",
            self.api.identity.user.id
        )
    }

    /// This user's for this cluster; `None` where the cloud offers none.
    async fn own_credentials(&self) -> Result<Option<Vec<(String, Powers)>>> {
        let all: Vec<Listed> = match self
            .api
            .list(
                &Keystone.get(self.credentials_path()),
                "application_credentials",
            )
            .await
        {
            Err(error) if is_refusal(&error) => return Ok(None),
            outcome => outcome?,
        };
        let own = all.into_iter().filter_map(|credential| {
            let marked = mark::parse(&credential.description?)?;
            let note: Note = serde_json::from_str(&marked.note).ok()?;
            let is_here =
                credential.project_id == self.project() && note.region == self.api.identity.region;
            (is_here && marked.mark == self.mark && marked.role == Role::Credential)
                .then_some((credential.id, note.powers))
        });
        Ok(Some(own.collect()))
    }

    fn recorded<'a>(&self, servers: &'a [Server]) -> Option<(&'a Server, Note)> {
        let mut own = servers.iter().filter(|it| self.role(*it).is_some());
        own.find_map(|server| {
            Some((
                server,
                serde_json::from_str(server.metadata.get(record::CREDENTIAL)?).ok()?,
            ))
        })
    }

    pub(super) async fn add_credential(
        &self,
        servers: &[Server],
        observed: &mut Observed,
    ) -> Result<()> {
        let (identity, recorded) = (&self.api.identity, self.recorded(servers));
        if self.is_control || (recorded.is_none() && !self.lookups.credential.get()) {
            return Ok(());
        }
        observed.refuses_given_credential = self.refuses_given().await?;
        let is_refused = self.refuses_controls_credential.get();
        let own = self.own_credentials().await?;
        observed.cannot_make_credential = match (&own, identity.may_delegate) {
            (None, _) => Some("this cloud does not offer them to you".into()),
            (_, false) => {
                Some("your own login is a restricted credential, which cannot make another".into())
            }
            _ => None,
        };
        let others = recorded.filter(|(_, note)| note.user_id != identity.user.id);
        let others = others.map(|(_, note)| Credential {
            powers: note.powers,
            maker: Some(note.user_id),
            is_refused,
        });
        let own = own.into_iter().flatten().map(|(_, powers)| Credential {
            powers,
            maker: (!identity.may_delegate).then(|| identity.user.id.clone()),
            is_refused,
        });
        // Of two that are alike, the last counts: control has the one that is recorded.
        observed.credential = own.chain(others).max_by_key(|it| it.powers);
        Ok(())
    }

    /// Once a run.
    async fn refuses_given(&self) -> Result<bool> {
        let Some(given) = &self.lookups.given_credential else {
            return Ok(false);
        };
        if let Some(known) = self.refuses_given_credential.get() {
            return Ok(*known);
        }
        let outcome = Identity::sign_in(self.config_of(given)?).await;
        let is_refused = outcome.is_err_and(|error| is_refused_sign_in(&error));
        Ok(*self.refuses_given_credential.get_or_init(|| is_refused))
    }

    pub(super) fn config_of(&self, given: &ControlCredential) -> Result<Config> {
        self.config_with(given.id.trim(), given.secret.expose().trim())
    }

    fn config_with(&self, id: &str, secret: &str) -> Result<Config> {
        let identity = &self.api.identity;
        identity
            .config
            .with_credential(id, secret, &identity.region)
    }

    fn note(&self, powers: Powers) -> String {
        let identity = &self.api.identity;
        let (region, user_id) = (identity.region.clone(), identity.user.id.clone());
        json!(Note {
            powers,
            region,
            user_id
        })
        .to_string()
    }

    pub(super) async fn renew_credential(
        &self,
        control: Option<&ServerId>,
        powers: Powers,
    ) -> Result<Config> {
        let config = self.create_credential(powers).await.context(
            "cannot make control's credential; make one for it, and set cluster_control_credential to its id and secret",
        )?;
        if let Some(control) = control {
            self.merge_metadata(
                &control.0,
                [(record::CREDENTIAL.into(), self.note(powers))].into(),
            )
            .await?;
        }
        Ok(config)
    }

    /// Access rules work only where every service is set up for them, which nothing but trying tells.
    pub(super) async fn create_credential(&self, powers: Powers) -> Result<Config> {
        let narrow = match self
            .post_credential(powers, Some(self.access_rules(powers)))
            .await
        {
            Ok((id, config)) => self.works(&config, powers).await?.then_some((id, config)),
            Err(error) if is_refusal(&error) => None,
            Err(error) => return Err(error),
        };
        let (id, config) = match narrow {
            Some(made) => made,
            None => self.post_credential(powers, None).await?,
        };
        self.delete_credentials(Some(&id)).await?;
        Ok(config)
    }

    fn access_rules(&self, powers: Powers) -> Value {
        let for_volumes = FOR_VOLUMES
            .iter()
            .filter(|_| powers == Powers::ServersAndVolumes);
        let rules = FOR_SERVERS
            .iter()
            .chain(for_volumes)
            .flat_map(|(service, method, path)| {
                let kinds = self
                    .api
                    .identity
                    .listed(service.catalog_types())
                    .into_iter();
                kinds.map(move |kind| json!({"service": kind, "method": method, "path": path}))
            });
        rules.collect()
    }

    /// One whose reply is lost is deleted with the other old ones.
    async fn post_credential(
        &self,
        powers: Powers,
        access_rules: Option<Value>,
    ) -> Result<(String, Config)> {
        let roles = &self.api.identity.roles;
        let has_member = roles.iter().any(|it| it.name == "member");
        let is_needed = |name: &str| match has_member {
            true => ROLES.contains(&name),
            false => !name.contains("admin"),
        };
        let roles = Vec::from_iter(
            roles
                .iter()
                .filter(|it| is_needed(&it.name))
                .map(|it| json!({"id": it.id})),
        );
        anyhow::ensure!(
            !roles.is_empty(),
            "you have no role in the project but an admin's, which control must not get"
        );
        let mut fields = json!({
            "name": format!("{}-control-{:08x}", self.mark.cluster_name, fastrand::u32(..)),
            "description": mark::text(&self.mark, &Role::Credential, &self.note(powers)),
            "roles": roles,
        });
        if let Some(rules) = access_rules {
            fields["access_rules"] = rules;
        }
        let reply = self
            .api
            .call(&Keystone.post(
                self.credentials_path(),
                json!({"application_credential": fields}),
            ))
            .await?;
        let field = |name: &str| {
            reply["application_credential"][name]
                .as_str()
                .context("Keystone's reply lacks the credential")
        };
        Ok((
            field("id")?.to_owned(),
            self.config_with(field("id")?, field("secret")?)?,
        ))
    }

    async fn works(&self, config: &Config, powers: Powers) -> Result<bool> {
        let api = Api {
            identity: Arc::new(Identity::sign_in(config.clone()).await?),
            lease: Default::default(),
        };
        for (service, path) in PROBES {
            match api.call(&service.get(path)).await {
                Err(error) if is_refusal(&error) => return Ok(false),
                outcome => outcome?,
            };
        }
        if powers == Powers::Servers {
            return Ok(true);
        }
        // There is no such secret, so Barbican says 404 if it has taken the token.
        let probe = Barbican.get("/secrets/00000000-0000-4000-8000-000000000000");
        let reply = timeout(BARBICAN_PATIENCE, api.call(&probe)).await;
        Ok(!matches!(reply, Ok(Err(error)) if Failure::is(&error, Class::Unauthorised)))
    }

    async fn delete_credentials(&self, but: Option<&str>) -> Result<()> {
        for (id, _) in self.own_credentials().await?.into_iter().flatten() {
            if Some(&*id) != but {
                self.api
                    .call_if_there(&Keystone.delete(format!("{}/{id}", self.credentials_path())))
                    .await?;
            }
        }
        Ok(())
    }

    pub(super) async fn revoke_credential(&self) -> Result<()> {
        if self.api.identity.may_delegate {
            self.delete_credentials(None).await?;
        }
        if let Some((control, _)) = self.recorded(&self.list("").await?) {
            let path = format!(
                "{}/metadata/{}",
                Server::path_of(&control.id),
                record::CREDENTIAL
            );
            // Nova keeps the metadata of a server in error as it is.
            match self.api.call(&Nova.delete(path)).await {
                Err(error) if !is_refusal(&error) => return Err(error),
                _ => {}
            }
        }
        Ok(())
    }
}

fn is_refusal(error: &anyhow::Error) -> bool {
    [Class::Final, Class::NotFound, Class::Unauthorised]
        .iter()
        .any(|class| Failure::is(error, *class))
}
