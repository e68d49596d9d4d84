//! Giving the cluster's mark to a resource that has none.

use anyhow::{Context, Result, ensure};
use muster_planner::observed::Adopted;
use serde_json::json;

use crate::openstack::client::api::Service;
use crate::openstack::cloud::Cloud;
use crate::openstack::mark::{self, METADATA_KEY, Role};
use crate::openstack::record::{self, Metadata, Origin};
use crate::openstack::resources::{
    FloatingIp, Group, Network, Port, Resource, Router, Server, Volume,
};

impl Cloud {
    pub(super) async fn adopt(&self, resource: &Adopted) -> Result<()> {
        let nothing = Metadata::new();
        match resource.clone() {
            Adopted::Network(id, cidr) => {
                self.give_mark::<Network>(id.0, Role::Network(cidr), nothing)
                    .await
            }
            Adopted::Router(id) => self.give_mark::<Router>(id, Role::Router, nothing).await,
            Adopted::Group(id, name) => {
                self.give_mark::<Group>(id.0, Role::Group(name), nothing)
                    .await
            }
            Adopted::Port(id, key) => self.give_mark::<Port>(id.0, Role::Port(key), nothing).await,
            Adopted::Address(id, host) => {
                self.give_mark::<FloatingIp>(id.0, Role::Address(host), nothing)
                    .await
            }
            Adopted::Volume(id, key) => {
                self.give_mark::<Volume>(id.0, Role::Volume(key), nothing)
                    .await
            }
            Adopted::Server {
                id,
                host,
                disk,
                host_keys,
                placement,
                borrowed,
            } => {
                let mut metadata = Origin { disk, placement }.entries();
                metadata.extend(record::host_key_entries(&host_keys));
                metadata.extend(
                    borrowed
                        .iter()
                        .map(|(id, key)| (record::volume_entry(id), mark::volume_key_text(key))),
                );
                self.give_mark::<Server>(id.0, Role::Server(host), metadata)
                    .await
            }
        }
    }

    async fn give_mark<R: Resource>(
        &self,
        id: String,
        role: Role,
        mut metadata: Metadata,
    ) -> Result<()> {
        let resource: R = self.show(&id).await?.context("it is gone")?;
        ensure!(
            resource.project().is_none_or(|it| it == self.project()),
            "it is another project's"
        );
        ensure!(
            mark::parse(resource.mark_text()).is_none(),
            "it has an owner: {}",
            resource.mark_text()
        );
        if R::SERVICE == Service::Neutron {
            self.update::<R>(&id, json!({"description": self.mark_text(&role)}))
                .await?;
        } else {
            metadata.insert(METADATA_KEY.into(), self.mark_text(&role));
            self.api
                .call(&R::SERVICE.post(
                    format!("{}/metadata", R::path_of(&id)),
                    json!({"metadata": metadata}),
                ))
                .await?;
        }
        self.ids.borrow_mut().insert(role, id);
        Ok(())
    }
}
