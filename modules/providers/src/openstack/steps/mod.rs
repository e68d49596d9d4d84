//! Carrying out one step.

mod adoption;
mod groups;
mod images;
mod networks;
mod ports;
mod servers;
mod shares;
mod volumes;

use anyhow::{Context, Result, anyhow, bail};
use muster_planner::observed::VolumeNotes;
use muster_planner::observed::networking::{Kind, Remedy};
use muster_planner::plan::{NetworkingOp, Op};
use serde_json::json;

use super::client::failure::{Class, Failure};
use super::cloud::Cloud;
use super::mark::Role;
use super::record;
use super::resources::{FloatingIp, Group, Network, Port, Router, Server};
use crate::engine::{Boot, Show};
use networks::WantedSubnet;

impl Cloud {
    pub async fn execute(&self, op: &Op, boot: Option<&Boot>, show: Show) -> Result<()> {
        let boot = || boot.context("the step came without user data");
        match op {
            Op::DeleteNetwork { network } => self.delete_network(&network.0).await,
            Op::CreateServer(new) => self.create_server(new, boot()?, show).await,
            Op::StartServer { server } => self.start_server(&self.own(&server.0).await?).await,
            Op::RestartServer { server } => self.restart_server(&self.own(&server.0).await?).await,
            Op::RenameServer { server, fqdn } => {
                self.own::<Server>(&server.0).await?;
                self.update::<Server>(&server.0, json!({"name": fqdn}))
                    .await
            }
            Op::ResizeServer { server, flavor } => self.resize_server(&server.0, flavor).await,
            Op::RebuildServer { server, disk, .. } => {
                self.rebuild_server(&server.0, disk, boot()?).await
            }
            Op::DeleteServer { server } => self.delete_server(&server.0).await,
            Op::CreateVolume {
                key,
                size_gb,
                kind,
                description,
                zone,
            } => {
                let name = key.name(&self.mark.cluster_name);
                let metadata = record::volume_note_entries(&VolumeNotes::of_new_volume());
                let fields = json!({
                    "name": name, "size": size_gb, "volume_type": kind, "description": description, "metadata": metadata,
                    "availability_zone": self.zone_name(zone.as_ref()).await?,
                });
                self.create_volume(Role::Volume(key.clone()), fields)
                    .await
                    .map(drop)
            }
            Op::ExtendVolume { volume, size_gb } => self.extend_volume(&volume.0, *size_gb).await,
            Op::AttachVolume {
                volume,
                server,
                key,
            } => {
                let (volume, server) = (
                    self.resolve(volume, Role::Volume)?,
                    self.resolve(server, Role::Server)?,
                );
                self.attach_volume(&volume, &server, key).await
            }
            Op::DetachVolume { volume, server } => {
                self.detach_volume(&volume.0, &self.own(&server.0).await?)
                    .await
            }
            Op::DeleteVolume { volume } => self.delete_volume(&volume.0).await,
            Op::SaveImage { server, name } => self.save_image(&server.0, name).await,
            Op::CreateCredential { powers } => self.create_credential(*powers).await.map(drop).context(
                "make one for control yourself, and set cluster_control_credential to its id and secret",
            ),
            Op::RevokeCredential => self.revoke_credential().await,
            Op::Networking(op) => self.execute_networking(op).await,
            Op::Share(op) => self.execute_for_share(op).await,
            Op::BuildImage { .. }
            | Op::CreateNetwork { .. }
            | Op::StartNetwork { .. }
            | Op::ReaddressServer { .. }
            | Op::RebootServer { .. }
            | Op::UnmountVolume { .. } => {
                bail!("this step is not a cloud's")
            }
        }
    }

    async fn execute_networking(&self, op: &NetworkingOp) -> Result<()> {
        match op {
            NetworkingOp::BuildNetwork {
                cidr,
                nameservers,
                external,
                has_gateway,
                port_security,
            } => {
                let wanted = WantedSubnet {
                    cidr: *cidr,
                    nameservers,
                    has_gateway: *has_gateway,
                };
                self.build_network(&wanted, *port_security, external.as_ref())
                    .await
            }
            NetworkingOp::CreateGroup { name, description } => {
                let fields = json!({"name": format!("{}-{name}", self.mark.cluster_name), "description": description});
                self.create::<Group>(Role::Group(name.clone()), fields)
                    .await
                    .map(drop)
            }
            NetworkingOp::SetRules {
                name,
                description,
                rules,
            } => self.set_rules(name, description, rules).await,
            NetworkingOp::DeleteGroup { group } => self.delete::<Group>(&group.0).await,
            NetworkingOp::CreatePort {
                key,
                network,
                vnic_type,
                settings,
            } => {
                self.create_port(key, network.as_ref(), vnic_type, settings)
                    .await
            }
            NetworkingOp::UpdatePort {
                port,
                settings,
                restart,
            } => self.update_port(&port.0, settings, restart.as_ref()).await,
            NetworkingOp::AttachPort { port, server } => {
                self.attach_port(&self.resolve(port, Role::Port)?, &server.0)
                    .await
            }
            NetworkingOp::DeletePort { port } => self.delete_port(&port.0).await,
            NetworkingOp::AllocateAddress {
                host,
                network,
                port,
            } => {
                let fields = json!({"floating_network_id": network, "port_id": self.resolve(port, Role::Port)?});
                let made = self.create::<FloatingIp>(Role::Address(host.clone()), fields);
                // Neutron answers 404 when no router leads to the port, which a shared network does not show.
                made.await
                    .map(drop)
                    .map_err(|error| match Failure::is(&error, Class::NotFound) {
                        true => anyhow!(
                            "{error:#} If you reach the node's own address, remove cluster_external_network if it is set, and else node_public."
                        ),
                        false => error,
                    })
            }
            NetworkingOp::PointAddress { address, port } => {
                let port = port
                    .as_ref()
                    .map(|it| self.resolve(it, Role::Port))
                    .transpose()?;
                self.point_address(&address.0, port).await
            }
            NetworkingOp::ReleaseAddress { address } => self.delete::<FloatingIp>(&address.0).await,
            NetworkingOp::SetMetadata { server, metadata } => {
                self.set_users_metadata(&server.0, metadata).await
            }
            NetworkingOp::Adopt { resource } => self.adopt(resource).await,
            NetworkingOp::Clear { remedy } => self.clear(remedy).await,
        }
    }

    async fn clear(&self, remedy: &Remedy) -> Result<()> {
        match remedy {
            Remedy::ConfirmResize(server) => self
                .confirm_resize(self.own(&server.0).await?)
                .await
                .map(drop),
            Remedy::Delete(Kind::Server, id) => self.delete_server(id).await,
            Remedy::Delete(Kind::Volume, id) => self.delete_volume(id).await,
            Remedy::Delete(Kind::Share, id) => self.delete_share(id).await,
            Remedy::Delete(Kind::Port, id) => self.delete::<Port>(id).await,
            Remedy::Delete(Kind::PublicAddress, id) => self.delete::<FloatingIp>(id).await,
            Remedy::Delete(Kind::SecurityGroup, id) => self.delete::<Group>(id).await,
            Remedy::Delete(Kind::Router, id) => self.delete::<Router>(id).await,
            Remedy::Delete(Kind::Network, id) => self.delete::<Network>(id).await,
        }
    }
}
