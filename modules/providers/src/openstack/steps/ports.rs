//! Ports.

use std::time::Duration;

use anyhow::{Result, ensure};
use muster_planner::observed::networking::PortKey;
use muster_planner::observed::{NetworkId, ServerId};
use muster_planner::plan::PortSettings;
use serde_json::{Value, json};
use tokio::time::sleep;

use crate::openstack::client::api::Service::{Neutron, Nova};
use crate::openstack::client::failure::{Class, Failure};
use crate::openstack::cloud::Cloud;
use crate::openstack::mark::Role;
use crate::openstack::resources::{Port, Resource, Server};

/// How many seconds a guest has to let go of an interface.
const DETACH_SECONDS: u32 = 120;

impl Cloud {
    fn port_fields(&self, settings: &PortSettings) -> Result<Value> {
        let groups: Result<Vec<_>> = settings.groups.iter().map(|it| self.group_id(it)).collect();
        let mut fields = json!({"security_groups": groups?});
        let place =
            without_nulls(json!({"subnet_id": settings.subnet, "ip_address": settings.address}));
        fields["fixed_ips"] = json!((place != json!({})).then_some([place]));
        fields["port_security_enabled"] = json!(settings.port_security);
        fields["binding:profile"] = json!(settings.profile);
        Ok(without_nulls(fields))
    }

    pub(super) async fn create_port(
        &self,
        key: &PortKey,
        network: Option<&NetworkId>,
        vnic_type: &Option<String>,
        settings: &PortSettings,
    ) -> Result<()> {
        let role = Role::Port(key.clone());
        let mut fields = self.port_fields(settings)?;
        fields["name"] =
            format!("{}-{}-port{}", self.mark.cluster_name, key.host, key.number).into();
        fields["network_id"] = network
            .map_or_else(|| self.own_network(), |it| Ok(it.to_string()))?
            .into();
        fields["binding:vnic_type"] = json!(vnic_type);
        let fields = without_nulls(fields);
        let batch = &self.new_ports;
        batch
            .wanted
            .borrow_mut()
            .push((role.clone(), fields.clone()));
        let turn = batch.turn.lock().await;
        if batch.wanted.borrow().iter().any(|(it, _)| *it == role) {
            // The steps that start with this one join meanwhile.
            sleep(Duration::from_millis(20)).await;
            match self.create_ports(batch.wanted.take()).await {
                // It is all or nothing; alone, only the port at fault fails.
                Err(error)
                    if Failure::is(&error, Class::Final)
                        || Failure::is(&error, Class::NotFound) => {}
                outcome => outcome?,
            }
        }
        drop(turn);
        if self.id_of(&role).is_err() {
            self.create::<Port>(role, fields).await?;
        }
        Ok(())
    }

    async fn create_ports(&self, mut wanted: Vec<(Role, Value)>) -> Result<()> {
        for (role, fields) in &mut wanted {
            fields["description"] = self.mark_text(role).into();
        }
        let remember = |ports: Vec<Port>| {
            let roles = ports
                .iter()
                .filter_map(|it| Some((self.role(it)?, it.head.id.clone())));
            self.ids
                .borrow_mut()
                .extend(roles.filter(|(role, _)| wanted.iter().any(|(it, _)| it == role)));
        };
        let effect = async || {
            remember(self.list(&format!("project_id={}", self.project())).await?);
            Ok(wanted
                .iter()
                .all(|(role, _)| self.id_of(role).is_ok())
                .then(|| json!({"ports": []})))
        };
        let call = Neutron.post(
            Port::PATH,
            json!({"ports": Vec::from_iter(wanted.iter().map(|(_, it)| it))}),
        );
        remember(serde_json::from_value(
            self.api.once(&call, effect).await?["ports"].take(),
        )?);
        Ok(())
    }

    /// The server is off meanwhile, so a run that is cut off leaves it to be started with whichever address it has.
    pub(super) async fn update_port(
        &self,
        id: &str,
        settings: &PortSettings,
        restart: Option<&ServerId>,
    ) -> Result<()> {
        self.own::<Port>(id).await?;
        let fields = self.port_fields(settings)?;
        let Some(server) = restart else {
            return self.update::<Port>(id, fields).await;
        };
        let stopped = self.stop_server(&self.own(&server.0).await?).await?;
        let outcome = self.update::<Port>(id, fields).await;
        outcome.and(self.start_server(&stopped).await)
    }

    /// Takes the name of a server that is gone off a port.
    pub(super) async fn unbind_if_stale(&self, id: &str) -> Result<()> {
        if !self.stale_ports.borrow_mut().remove(id) {
            return Ok(());
        }
        let port: Port = self.own(id).await?;
        if !port.device_id.is_empty() && self.show::<Server>(&port.device_id).await?.is_none() {
            self.update::<Port>(id, json!({"device_id": "", "device_owner": ""}))
                .await?;
        }
        Ok(())
    }

    pub(super) async fn attach_port(&self, id: &str, server: &str) -> Result<()> {
        self.own::<Server>(server).await?;
        self.unbind_if_stale(id).await?;
        let call = Nova.post(
            format!("{}/os-interface", Server::path_of(server)),
            json!({"interfaceAttachment": {"port_id": id}}),
        );
        let effect =
            async || Ok((self.own::<Port>(id).await?.device_id == server).then_some(Value::Null));
        self.api.once(&call, effect).await.map(drop)
    }

    pub(super) async fn delete_port(&self, id: &str) -> Result<()> {
        let Some(port) = self.own_if_there::<Port>(id).await? else {
            return Ok(());
        };
        if !port.device_id.is_empty()
            && self
                .own_if_there::<Server>(&port.device_id)
                .await?
                .is_some()
        {
            let call = Nova.delete(format!(
                "{}/os-interface/{id}",
                Server::path_of(&port.device_id)
            ));
            self.api.call_if_there(&call).await?;
            for waited in 0.. {
                sleep(Duration::from_secs(1)).await;
                if self
                    .show::<Port>(id)
                    .await?
                    .is_none_or(|it| it.device_id.is_empty())
                {
                    break;
                }
                ensure!(waited < DETACH_SECONDS, "its server does not let go of it");
            }
        }
        self.delete_checked(&port).await
    }
}

pub(super) fn without_nulls(mut fields: Value) -> Value {
    if let Some(fields) = fields.as_object_mut() {
        fields.retain(|_, value| !value.is_null());
    }
    fields
}
