//! One cluster's view of one project: finding, checking, creating and deleting by the mark.

use std::cell::{Cell, OnceCell, RefCell};
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use muster_inventory::spec::Mark;
use muster_inventory::vars::ControlCredential;
use muster_planner::observed::networking::Zones;
use muster_planner::observed::{Flavor, Image};
use muster_planner::plan::Ref;
use osauth::ApiVersion;
use serde_json::{Value, json};
use tokio::sync::Mutex;

use super::client::api::{Api, Call, Service, escaped};
use super::manila::Share;
use super::mark::{self, Marked, Role};
use super::resources::{Resource, Server, Volume};
use super::watch::Watch;

pub struct Cloud {
    pub api: Arc<Api>,
    pub mark: Mark,
    pub nova_version: ApiVersion,
    pub is_control: bool,
    pub lookups: Lookups,
    pub catalog: OnceCell<(Vec<Image>, Vec<Flavor>)>,
    pub zones: OnceCell<Option<Zones>>,
    /// Whether Keystone refuses `cluster_control_credential`.
    pub refuses_given_credential: OnceCell<bool>,
    /// Control has said that Keystone refuses the credential that it has.
    pub refuses_controls_credential: Cell<bool>,
    /// The cluster's resources, as last observed and as made since.
    pub ids: RefCell<BTreeMap<Role, String>>,
    /// Ports that still name a server which is gone, or is about to go.
    pub stale_ports: RefCell<BTreeSet<String>>,
    pub servers: Watch<Server>,
    pub volumes: Watch<Volume>,
    pub shares: Watch<Share>,
    pub new_ports: PortBatch,
    /// By host, the name of the fallback flavor that its new server has got.
    pub fallbacks: RefCell<BTreeMap<String, String>>,
    /// Nova loses one of two writes to a server's metadata that overlap.
    pub metadata_turn: Mutex<()>,
}

/// The ports that concurrent steps want, which one request makes.
#[derive(Default)]
pub struct PortBatch {
    pub wanted: RefCell<Vec<(Role, Value)>>,
    pub turn: Mutex<()>,
}

/// What the inventory uses of the things that take a request of their own to look up.
#[derive(Default)]
pub struct Lookups {
    pub image_ids: BTreeSet<String>,
    /// The hosts whose servers a deploy host's run does not wait for.
    pub pool: BTreeSet<String>,
    pub credential: Cell<bool>,
    /// The inventory's credential for control, while there is a pool.
    pub given_credential: Option<ControlCredential>,
    /// The existing networks that nodes with a public address are on, by name or id.
    pub public_networks: BTreeSet<String>,
    pub zones: bool,
    pub volume_types: bool,
    pub server_groups: bool,
    /// The inventory lists shares; and it needs them, unless the cluster is to go.
    pub has_shares: bool,
    pub needs_shares: bool,
    /// By name or id.
    pub existing_shares: BTreeSet<String>,
    /// `cluster_delete_volumes` may mean a share.
    pub deletes_shares: bool,
}

impl Cloud {
    pub fn project(&self) -> &str {
        &self.api.identity.project.id
    }

    pub fn mark_text(&self, role: &Role) -> String {
        mark::text(&self.mark, role, "")
    }

    /// Another project's mark means nothing here, although an admin sees it.
    pub fn marked(&self, resource: &impl Resource) -> Option<Marked> {
        let is_here = resource.project().is_none_or(|it| it == self.project());
        mark::parse(resource.mark_text()).filter(|_| is_here)
    }

    pub fn role(&self, resource: &impl Resource) -> Option<Role> {
        self.marked(resource)
            .filter(|it| it.mark == self.mark)
            .map(|it| it.role)
    }

    pub fn id_of(&self, role: &Role) -> Result<String> {
        let id = self.ids.borrow().get(role).cloned();
        id.with_context(|| format!("the cluster has nothing marked `{}`", self.mark_text(role)))
    }

    pub fn resolve<Id: ToString, Key: Clone>(
        &self,
        reference: &Ref<Id, Key>,
        role: fn(Key) -> Role,
    ) -> Result<String> {
        match reference {
            Ref::Existing(id) => Ok(id.to_string()),
            Ref::Created(key) => self.id_of(&role(key.clone())),
        }
    }

    pub async fn list<R: Resource>(&self, query: &str) -> Result<Vec<R>> {
        self.api.list_of(query).await
    }

    pub async fn show<R: Resource>(&self, id: &str) -> Result<Option<R>> {
        self.api.show_one(id).await
    }

    /// Read afresh, since a filter may have been ignored and a plan may be old.
    pub async fn own_if_there<R: Resource>(&self, id: &str) -> Result<Option<R>> {
        let found: Option<R> = self.show(id).await?;
        ensure!(
            found.iter().all(|it| self.role(it).is_some()),
            "the {} {id} is no longer the cluster's",
            R::KEY
        );
        Ok(found)
    }

    pub async fn own<R: Resource>(&self, id: &str) -> Result<R> {
        let found = self.own_if_there(id).await?;
        found.with_context(|| format!("the {} {id} is gone", R::KEY))
    }

    /// For Cinder and Manila, which refuse a second request. `None` when it has gone already.
    pub async fn begin_deletion<R: Resource>(
        &self,
        id: &str,
        status: fn(&R) -> &str,
    ) -> Result<Option<R>> {
        let has_begun = |found: &Option<R>| found.iter().all(|it| status(it) == "deleting");
        let found = self.own_if_there(id).await?;
        if !has_begun(&found) {
            let effect = async || Ok(has_begun(&self.show(id).await?).then_some(Value::Null));
            self.api
                .once(&R::SERVICE.delete(R::path_of(id)), effect)
                .await?;
        }
        Ok(found)
    }

    /// The filters only spare the cloud work.
    pub async fn find<R: Resource>(&self, role: &Role, name: &str) -> Result<Option<R>> {
        let query = match R::SERVICE {
            Service::Neutron if name.is_empty() => format!("project_id={}", self.project()),
            _ => format!("name={}", escaped(name)),
        };
        let found = self.list::<R>(&query).await?;
        Ok(found
            .into_iter()
            .find(|it| self.role(it).as_ref() == Some(role)))
    }

    /// Makes a resource that has its mark from the start. Returns its id.
    pub async fn create<R: Resource>(&self, role: Role, mut fields: Value) -> Result<String> {
        match R::SERVICE {
            Service::Neutron => {
                let note = fields["description"].as_str().unwrap_or_default();
                fields["description"] = mark::text(&self.mark, &role, note).into();
            }
            _ => fields["metadata"][mark::METADATA_KEY] = self.mark_text(&role).into(),
        }
        let name = fields["name"].as_str().unwrap_or_default().to_owned();
        self.create_with::<R>(
            role,
            &name,
            &R::SERVICE.post(R::PATH, json!({R::KEY: fields})),
        )
        .await
    }

    pub async fn create_with<R: Resource>(
        &self,
        role: Role,
        name: &str,
        call: &Call,
    ) -> Result<String> {
        let effect = async || {
            Ok(self
                .find::<R>(&role, name)
                .await?
                .map(|it| json!({R::KEY: {"id": it.id()}})))
        };
        let reply = self.api.once(call, effect).await?;
        let id = reply[R::KEY]["id"]
            .as_str()
            .context("the reply has no id")?
            .to_owned();
        self.ids.borrow_mut().insert(role, id.clone());
        Ok(id)
    }

    pub async fn update<R: Resource>(&self, id: &str, fields: Value) -> Result<()> {
        let call = R::SERVICE.put(R::path_of(id), json!({R::KEY: fields}));
        self.api.call(&call).await.map(drop)
    }

    /// For a resource whose mark was just checked.
    pub async fn delete_checked<R: Resource>(&self, resource: &R) -> Result<()> {
        self.api
            .call_if_there(&R::SERVICE.delete(R::path_of(resource.id())))
            .await
            .map(drop)
    }

    pub async fn delete<R: Resource>(&self, id: &str) -> Result<()> {
        match self.own_if_there::<R>(id).await? {
            Some(resource) => self.delete_checked(&resource).await,
            None => Ok(()),
        }
    }
}
