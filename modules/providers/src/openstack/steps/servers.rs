//! Servers.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use muster_inventory::spec::{
    CONFIG_DRIVE, ROOT_SIZE, ROOT_TYPE, SCRATCH_SIZE, SCRATCH_TYPE, SERVER_GROUP,
};
use muster_planner::observed::{Disk, Flavor};
use muster_planner::plan::NewServer;
use serde_json::{Value, json};

use super::ports::without_nulls;
use crate::engine::{Boot, Show};
use crate::openstack::client::api::Service::Nova;
use crate::openstack::client::api::{Call, escaped};
use crate::openstack::cloud::Cloud;
use crate::openstack::mark::{METADATA_KEY, Role};
use crate::openstack::observe::{REBUILD, REBUILD_FROM_VOLUME};
use crate::openstack::record::{self, Metadata, Origin};
use crate::openstack::resources::{Resource, Server, Volume};

/// How often a new server that ends in ERROR is made.
const ATTEMPTS: u32 = 3;
/// Nova itself pulls the plug after a minute.
const SHUTDOWN_LIMIT: Duration = Duration::from_secs(180);

pub(super) fn action(id: &str, body: Value) -> Call {
    Nova.post(format!("{}/action", Server::path_of(id)), body)
}

/// In the second case the scheduler's choices were full by the time that the server came.
fn is_for_lack_of_room(fault: &str) -> bool {
    ["No valid host", "Exceeded maximum number of retries"]
        .iter()
        .any(|it| fault.contains(it))
}

fn user_data(boot: &Boot) -> String {
    BASE64_STANDARD.encode(boot.user_data.expose())
}

impl Cloud {
    /// The server once Nova has finished with it.
    async fn settled(&self, id: &str) -> Result<Server> {
        let server = self
            .servers
            .until(&self.api, id, |it| !it.is_busy())
            .await?;
        let server = server.context("the server was deleted meanwhile")?;
        // A listing lacks the fault of a server that found no hypervisor.
        match server.status == "ERROR" && server.fault().is_none() {
            true => self.own(id).await,
            false => Ok(server),
        }
    }

    /// Asks once for an action, and returns the server when it is over and has not ended in ERROR.
    async fn act(
        &self,
        id: &str,
        call: Call,
        has_begun: impl Fn(&Server) -> bool,
    ) -> Result<Server> {
        self.api
            .once(&call, async || {
                Ok(has_begun(&self.own(id).await?).then_some(Value::Null))
            })
            .await?;
        let server = self.settled(id).await?;
        ensure!(
            server.status != "ERROR",
            "Nova put it in ERROR: {}",
            server.reason()
        );
        Ok(server)
    }

    pub(super) async fn create_server(
        &self,
        new: &NewServer,
        boot: &Boot,
        show: Show,
    ) -> Result<()> {
        let ports: Vec<_> = new
            .ports
            .iter()
            .map(|it| self.resolve(it, Role::Port))
            .collect::<Result<_>>()?;
        let (mut fallbacks, mut flavor, mut attempt) = (new.fallbacks.iter(), &new.flavor, 1);
        loop {
            for port in &ports {
                self.unbind_if_stale(port).await?;
            }
            let call = Nova.post(Server::PATH, self.request(new, flavor, boot, &ports).await?);
            let id = self
                .create_with::<Server>(Role::Server(new.host.clone()), &new.fqdn, &call)
                .await?;
            let server = self.settled(&id).await?;
            let fault = server.fault().unwrap_or(&server.status);
            match &*server.status {
                "ACTIVE" => return Ok(()),
                _ if is_for_lack_of_room(fault) && fallbacks.len() > 0 => {
                    let next = fallbacks.next().unwrap_or(flavor);
                    show(&format!(
                        "server {}: the cloud has no room for {}; trying {}",
                        new.host, flavor.name, next.name
                    ))?;
                    flavor = next;
                    self.fallbacks
                        .borrow_mut()
                        .insert(new.host.clone(), next.name.clone());
                }
                // It stays for the cloud's admins to look at; the next run deletes it.
                _ if attempt == ATTEMPTS => bail!(
                    "{} (Nova put it in ERROR {ATTEMPTS} times)",
                    fault.replace(&id, "ID").trim()
                ),
                _ => {
                    attempt += 1;
                    show(&format!(
                        "server {}: Nova put it in ERROR ({fault}); trying again",
                        new.host
                    ))?
                }
            }
            self.delete_server(&id).await?;
        }
    }

    async fn request(
        &self,
        new: &NewServer,
        flavor: &Flavor,
        boot: &Boot,
        ports: &[String],
    ) -> Result<Value> {
        let place = |key| new.placement.get(key);
        let mut metadata = record::users_entries(&new.metadata);
        metadata.extend(
            Origin {
                disk: new.disk.clone(),
                placement: new.placement.clone(),
            }
            .entries(),
        );
        metadata.extend(record::host_key_entries(&boot.host_keys()));
        metadata.insert(record::FLAVOR.into(), flavor.id.to_string());
        metadata.insert(
            METADATA_KEY.into(),
            self.mark_text(&Role::Server(new.host.clone())),
        );
        let mut server = json!({
            "name": new.fqdn,
            "flavorRef": flavor.id,
            "networks": Vec::from_iter(ports.iter().map(|port| json!({"port": port}))),
            "user_data": user_data(boot),
            "availability_zone": new.zone,
            "config_drive": place(CONFIG_DRIVE).map(|it| it == "true"),
        });
        // A volume that Nova makes would have no mark.
        let root = json!({"imageRef": new.disk.image, "availability_zone": new.root_zone});
        let root =
            self.create_servers_volume(new, ("root", Role::Root), [ROOT_SIZE, ROOT_TYPE], root);
        let scratch = json!({"availability_zone": new.scratch_zone});
        let scratch = self.create_servers_volume(
            new,
            ("scratch", Role::Scratch),
            [SCRATCH_SIZE, SCRATCH_TYPE],
            scratch,
        );
        let (root, scratch) = tokio::join!(root, scratch);
        let (root, scratch) = (root?, scratch?);
        let disk = |boot_index: i32, id: &str, from: &str, to: &str| json!({"boot_index": boot_index, "uuid": id, "source_type": from, "destination_type": to, "delete_on_termination": true});
        let mut disks = vec![match &root {
            Some(id) => disk(0, id, "volume", "volume"),
            None => disk(0, &new.disk.image.0, "image", "local"),
        }];
        disks.extend(scratch.iter().map(|id| disk(-1, id, "volume", "volume")));
        if root.is_none() {
            server["imageRef"] = json!(new.disk.image);
        }
        if root.is_some() || scratch.is_some() {
            server["block_device_mapping_v2"] = json!(disks);
        }
        metadata.extend(root.map(|id| (record::ROOT.into(), id)));
        metadata.extend(scratch.map(|id| (record::SCRATCH.into(), id)));
        server["metadata"] = json!(metadata);
        let mut request = json!({"server": without_nulls(server)});
        if let Some(given) = place(SERVER_GROUP) {
            let groups = self
                .choices(true, Nova.get("/os-server-groups"), "server_groups")
                .await?;
            let id = groups
                .iter()
                .flatten()
                .find(|(name, _)| name == given)
                .map_or(given, |(_, id)| id);
            request["os:scheduler_hints"] = json!({"group": id});
        }
        Ok(request)
    }

    /// Returns its id, if the server is to have one.
    async fn create_servers_volume(
        &self,
        new: &NewServer,
        (purpose, role): (&str, fn(String) -> Role),
        [size, kind]: [&str; 2],
        mut fields: Value,
    ) -> Result<Option<String>> {
        let Some(size) = new.placement.get(size) else {
            return Ok(None);
        };
        fields["name"] = format!("{}-{}.{purpose}", self.mark.cluster_name, new.host).into();
        fields["size"] = size.parse::<u32>()?.into();
        fields["volume_type"] = json!(new.placement.get(kind));
        self.create_volume(role(new.host.clone()), fields)
            .await
            .map(Some)
    }

    pub(super) async fn start_server(&self, server: &Server) -> Result<()> {
        if server.status != "ACTIVE" {
            let has_begun = |it: &Server| it.is_busy() || it.status == "ACTIVE";
            let server = self
                .act(
                    &server.id,
                    action(&server.id, json!({"os-start": null})),
                    has_begun,
                )
                .await?;
            ensure!(
                server.status == "ACTIVE",
                "it is still {}; the server's event list says why",
                server.status
            );
        }
        Ok(())
    }

    /// Nova takes a soft reboot only of an active server, and makes it a hard one if the guest does not answer.
    pub(super) async fn restart_server(&self, server: &Server) -> Result<()> {
        let kind = if server.status == "ACTIVE" {
            "SOFT"
        } else {
            "HARD"
        };
        let call = action(&server.id, json!({"reboot": {"type": kind}}));
        self.act(&server.id, call, Server::is_busy).await.map(drop)
    }

    pub(super) async fn stop_server(&self, server: &Server) -> Result<Server> {
        let has_begun = |it: &Server| it.is_busy() || it.status == "SHUTOFF";
        self.act(
            &server.id,
            action(&server.id, json!({"os-stop": null})),
            has_begun,
        )
        .await
    }

    /// A server whose hypervisor is dead never stops, and can still be deleted.
    async fn shut_down_if_possible(&self, id: &str) -> Result<()> {
        let has_begun = |it: Server| it.is_busy() || it.status != "ACTIVE";
        let effect = async || Ok(has_begun(self.own(id).await?).then_some(Value::Null));
        self.api
            .once(&action(id, json!({"os-stop": null})), effect)
            .await?;
        let started = Instant::now();
        let is_over = |it: &Server| !it.is_busy() || started.elapsed() > SHUTDOWN_LIMIT;
        self.servers.until(&self.api, id, is_over).await.map(drop)
    }

    pub(super) async fn resize_server(&self, id: &str, flavor: &Flavor) -> Result<()> {
        self.own::<Server>(id).await?;
        let has_it = |it: &Server| it.flavor.original_name == flavor.name;
        let call = action(id, json!({"resize": {"flavorRef": flavor.id}}));
        let server = self
            .confirm_resize(self.act(id, call, |it| it.is_busy() || has_it(it)).await?)
            .await?;
        ensure!(
            has_it(&server),
            "Nova left it as it was, most likely for want of a hypervisor with room; the server's event list says why"
        );
        self.merge_metadata(id, [(record::FLAVOR.into(), flavor.id.to_string())].into())
            .await
    }

    /// Some clouds confirm by themselves.
    pub(super) async fn confirm_resize(&self, server: Server) -> Result<Server> {
        let is_confirmed = |it: &Server| it.status != "VERIFY_RESIZE";
        if is_confirmed(&server) {
            return Ok(server);
        }
        let effect = async || Ok(is_confirmed(&self.own(&server.id).await?).then_some(Value::Null));
        let asked = self
            .api
            .once(&action(&server.id, json!({"confirmResize": null})), effect)
            .await;
        // A confirmation that is under way shows only in this refusal.
        if asked
            .as_ref()
            .is_err_and(|it| !it.to_string().contains("has not been resized"))
        {
            asked?;
        }
        let confirmed = self
            .servers
            .until(&self.api, &server.id, |server| {
                is_confirmed(server) && !server.is_busy()
            })
            .await?;
        confirmed.context("the server was deleted meanwhile")
    }

    pub(super) async fn rebuild_server(&self, id: &str, disk: &Disk, boot: &Boot) -> Result<()> {
        let server: Server = self.own(id).await?;
        // A rebuild that passes metadata replaces all of it, in the same step as the disk.
        let mut metadata = server.metadata.clone();
        let placement = Origin::of(&metadata)
            .map(|it| it.placement)
            .unwrap_or_default();
        metadata.extend(
            Origin {
                disk: disk.clone(),
                placement,
            }
            .entries(),
        );
        metadata.extend(record::host_key_entries(&boot.host_keys()));
        let call = action(
            id,
            json!({"rebuild": {"imageRef": disk.image, "user_data": user_data(boot), "metadata": metadata}}),
        );
        let version = if server.image().is_some() {
            REBUILD
        } else {
            REBUILD_FROM_VOLUME
        };
        let has_begun = |it: &Server| record::host_keys(&it.metadata) == boot.host_keys();
        self.start_server(&self.act(id, call.at(version), has_begun).await?)
            .await
    }

    pub(super) async fn delete_server(&self, id: &str) -> Result<()> {
        let Some(server) = self.own_if_there::<Server>(id).await? else {
            return Ok(());
        };
        let own = Vec::from_iter(record::servers_volumes(&server.metadata));
        let data = Vec::from_iter(server.volumes.iter().filter(|it| !own.contains(&&it.id)));
        // Deleting pulls the plug, and what the guest has yet to write to its volumes would be lost.
        if !data.is_empty() && server.status == "ACTIVE" && !server.is_busy() {
            self.shut_down_if_possible(id).await?;
        }
        // Another tool may have told Nova to delete a data volume with its server.
        for attached in data.iter().filter(|it| it.delete_on_termination) {
            if self
                .show::<Volume>(&attached.id)
                .await?
                .is_some_and(|it| !it.is_root_of(&server))
            {
                self.detach_volume(&attached.id, &server).await?;
            }
        }
        self.delete_checked(&server).await?;
        let is_stuck = |it: &Server| it.task.is_none() && it.status != "DELETED";
        match self.servers.until(&self.api, id, is_stuck).await? {
            // Until then it would keep its ports and volumes.
            Some(left) if left.status == "SOFT_DELETED" => {
                self.api
                    .call_if_there(&action(id, json!({"forceDelete": null})))
                    .await?;
                self.servers.until(&self.api, id, |_| false).await?;
            }
            Some(left) => bail!("Nova left it in {}: {}", left.status, left.reason()),
            None => {}
        }
        let ports = self.ids.borrow().clone().into_iter();
        let is_port_of_server = |role: &Role| matches!((role, self.role(&server)), (Role::Port(key), Some(Role::Server(host))) if key.host == host);
        self.stale_ports.borrow_mut().extend(
            ports
                .filter(|(role, _)| is_port_of_server(role))
                .map(|(_, id)| id),
        );
        for volume in data {
            self.volumes
                .until(&self.api, &volume.id, |it| !it.is_busy() && !it.is_on(id))
                .await?;
        }
        for volume in own {
            if self.settled_volume(volume).await?.is_some() {
                self.delete_volume(volume).await?;
            }
        }
        Ok(())
    }

    pub async fn merge_metadata(&self, id: &str, metadata: Metadata) -> Result<()> {
        let call = Nova.post(
            format!("{}/metadata", Server::path_of(id)),
            json!({"metadata": metadata}),
        );
        self.api.call(&call).await.map(drop)
    }

    /// Entries go while they are still recorded as the inventory's, so a run that is cut off forgets none.
    pub(super) async fn set_users_metadata(&self, id: &str, wanted: &Metadata) -> Result<()> {
        let _turn = self.metadata_turn.lock().await;
        let old = record::users(&self.own::<Server>(id).await?.metadata);
        for key in old.keys().filter(|key| !wanted.contains_key(*key)) {
            self.api
                .call_if_there(&Nova.delete(format!(
                    "{}/metadata/{}",
                    Server::path_of(id),
                    escaped(key)
                )))
                .await?;
        }
        self.merge_metadata(id, record::users_entries(wanted)).await
    }
}
