//! Volumes.

use anyhow::{Context, Result, bail, ensure};
use muster_inventory::spec::VolumeKey;
use muster_planner::observed::{VolumeId, VolumeNotes};
use muster_planner::plan::VolumeZone;
use serde_json::{Value, json};

use super::ports::without_nulls;
use crate::openstack::client::api::Call;
use crate::openstack::client::api::Service::{Cinder, Nova};
use crate::openstack::cloud::Cloud;
use crate::openstack::mark::{self, Role};
use crate::openstack::observe::EXTEND_ATTACHED;
use crate::openstack::record;
use crate::openstack::resources::{Resource, Server, Volume};

impl Cloud {
    pub(super) async fn settled_volume(&self, id: &str) -> Result<Option<Volume>> {
        self.volumes.until(&self.api, id, |it| !it.is_busy()).await
    }

    /// Asks once for an action, and returns the volume when it is over.
    async fn act_on_volume(
        &self,
        id: &str,
        call: Call,
        has_begun: impl Fn(Volume) -> bool,
    ) -> Result<Option<Volume>> {
        let effect = async || {
            let volume = self.show(id).await?.context("the volume is gone")?;
            Ok(has_begun(volume).then_some(Value::Null))
        };
        self.api.once(&call, effect).await?;
        self.settled_volume(id).await
    }

    pub(super) async fn zone_name(&self, zone: Option<&VolumeZone>) -> Result<Option<String>> {
        Ok(match zone {
            None => None,
            Some(VolumeZone::Named(name)) => Some(name.clone()),
            Some(VolumeZone::OfServer { host, among }) => {
                let server: Server = self.own(&self.id_of(&Role::Server(host.clone()))?).await?;
                server.zone.filter(|it| among.contains(it))
            }
        })
    }

    pub(super) async fn create_volume(&self, role: Role, fields: Value) -> Result<String> {
        let id = self.create::<Volume>(role, without_nulls(fields)).await?;
        let volume = self
            .settled_volume(&id)
            .await?
            .context("it was deleted meanwhile")?;
        if volume.status != "available" {
            let why = self.cinders_word(&id).await;
            // It has held nothing, and would stand in the way of the next attempt.
            self.delete_volume(&id).await?;
            bail!("Cinder left the volume in `{}`{why}", volume.status);
        }
        Ok(id)
    }

    pub async fn set_volume_notes(&self, id: &str, notes: &VolumeNotes) -> Result<()> {
        let call = Cinder.post(
            format!("{}/metadata", Volume::path_of(id)),
            json!({"metadata": record::volume_note_entries(notes)}),
        );
        self.api.call(&call).await.map(drop)
    }

    /// Why the last thing done to a volume failed, where Cinder says.
    async fn cinders_word(&self, id: &str) -> String {
        let call = Cinder
            .get(format!("/messages?resource_uuid={id}"))
            .at(osauth::ApiVersion(3, 5));
        let reply = self.api.call(&call).await.unwrap_or_default();
        String::from_iter(
            reply["messages"][0]["user_message"]
                .as_str()
                .map(|it| format!(": {it}")),
        )
    }

    pub(super) async fn extend_volume(&self, id: &str, size_gb: u32) -> Result<()> {
        let volume: Volume = self.own(id).await?;
        let mut call = Cinder.post(
            format!("{}/action", Volume::path_of(id)),
            json!({"os-extend": {"new_size": size_gb}}),
        );
        if !volume.attachments.is_empty() {
            call = call.at(EXTEND_ATTACHED);
        }
        let has_begun = |it: Volume| it.size >= size_gb || it.status == "extending";
        let volume = self
            .act_on_volume(id, call, has_begun)
            .await?
            .context("it was deleted meanwhile")?;
        ensure!(
            volume.size >= size_gb,
            "Cinder left it in `{}`{}",
            volume.status,
            self.cinders_word(id).await
        );
        Ok(())
    }

    pub(super) async fn attach_volume(
        &self,
        id: &str,
        server: &str,
        key: &VolumeKey,
    ) -> Result<()> {
        let holder: Server = self.own(server).await?;
        let volume = VolumeId(id.to_owned());
        let by_mark = (self
            .id_of(&Role::Volume(key.clone()))
            .is_ok_and(|own| own == id))
        .then(|| key.clone());
        if record::volume_key(&holder.metadata, &volume)
            .or(by_mark)
            .as_ref()
            != Some(key)
        {
            let _turn = self.metadata_turn.lock().await;
            self.merge_metadata(
                server,
                [(record::volume_entry(&volume), mark::volume_key_text(key))].into(),
            )
            .await?;
        }
        let call = Nova.post(
            format!("{}/os-volume_attachments", Server::path_of(server)),
            json!({"volumeAttachment": {"volumeId": id}}),
        );
        let has_begun = |it: Volume| it.is_on(server) || it.is_busy();
        let volume = self
            .act_on_volume(id, call, has_begun)
            .await?
            .context("it was deleted meanwhile")?;
        ensure!(
            volume.is_on(server),
            "Nova gave up, and the volume is `{}`; the server's event list says why",
            volume.status
        );
        Ok(())
    }

    pub(super) async fn detach_volume(&self, id: &str, server: &Server) -> Result<()> {
        let path = Server::path_of(&server.id);
        let has_begun = |it: Volume| !it.is_on(&server.id) || it.status == "detaching";
        let call = Nova.delete(format!("{path}/os-volume_attachments/{id}"));
        let volume = self.act_on_volume(id, call, has_begun).await?;
        ensure!(
            volume.is_none_or(|it| !it.is_on(&server.id)),
            "its server does not let go of it"
        );
        let entry = record::volume_entry(&VolumeId(id.to_owned()));
        if server.metadata.contains_key(&entry) {
            let _turn = self.metadata_turn.lock().await;
            self.api
                .call_if_there(&Nova.delete(format!("{path}/metadata/{entry}")))
                .await?;
        }
        Ok(())
    }

    /// Never with its snapshots: they are somebody's backup.
    pub(super) async fn delete_volume(&self, id: &str) -> Result<()> {
        let Some(_) = self.begin_deletion(id, |it: &Volume| &it.status).await? else {
            return Ok(());
        };
        match self.settled_volume(id).await? {
            Some(volume) => bail!("Cinder left it in `{}`", volume.status),
            None => Ok(()),
        }
    }
}
