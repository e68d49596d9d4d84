//! What a finished run must have done. Without it, a planner that plans nothing would pass.

use std::collections::BTreeSet;

use anyhow::{Context, Result, ensure};
use muster_planner::observed::{Server, ServerState};
use muster_planner::plan::{Op, Scope};

use crate::safety::{Run, attached_to, is_ours};
use crate::site::Source;

impl Run<'_> {
    pub fn check_outcome(&self) -> Result<()> {
        let (site, owned) = (self.site, self.after.observed.owned_by(&self.site.mark));
        if matches!(self.scope, Scope::Everything) {
            let wanted = site.machines.keys().filter(|_| !site.absent);
            ensure!(
                wanted.eq(owned.servers.keys()),
                "the servers are not the inventory's"
            );
            let has_network = !site.absent && !site.existing_network;
            ensure!(
                self.after.has_networking() || owned.network.is_some_and(|it| it.up) == has_network,
                "the network is wrong"
            );
            self.lists_what_it_keeps()?;
        }
        for host in site
            .machines
            .keys()
            .filter(|it| !site.absent && self.covers(it))
        {
            let server = owned.servers.get(&**host).context("a host has no server")?;
            match self.scope {
                Scope::Rebuild { image, .. } => self.is_rebuilt(server, image.as_deref()),
                _ if matches!(server.state, ServerState::Error(_)) => self.warns_of(host),
                _ => self.is_as_the_inventory_says(server),
            }
            .with_context(|| host.clone())?;
        }
        if let Some(networks) = &site.networks {
            self.check_networking_outcome(networks)?;
        }
        self.makes_no_blank_in_silence()
    }

    pub fn warns_of(&self, name: &str) -> Result<()> {
        let mut warnings = self.plan.warnings.iter();
        ensure!(
            warnings.any(|it| it.contains(name)),
            "no warning names {name}"
        );
        Ok(())
    }

    pub fn has_image(&self, server: &Server, name: &str) -> bool {
        let mut images = self.after.observed.images.iter();
        images.any(|it| it.id == server.disk.image && it.name == name)
    }

    fn is_rebuilt(&self, server: &Server, image: Option<&str>) -> Result<()> {
        let image = image.unwrap_or(self.site.machines[&server.host].image);
        ensure!(self.has_image(server, image), "it does not have {image}");
        let disks = (&self.before.root_disks, &self.after.root_disks);
        ensure!(
            disks.0[&server.id] != disks.1[&server.id],
            "it has its old disk"
        );
        ensure!(
            self.before.observed.volumes == self.after.observed.volumes,
            "a volume changed"
        );
        Ok(())
    }

    fn is_as_the_inventory_says(&self, server: &Server) -> Result<()> {
        let (site, host) = (self.site, &server.host);
        let machine = &site.machines[host];
        let earlier = self.servers_before().find(|it| it.host == *host);
        let zone = server.placement.get("node_availability_zone");
        let address = machine.address.or(earlier.map(|it| it.address));
        let is_outdated = self
            .plan
            .outdated
            .values()
            .any(|hosts| hosts.contains(host));
        ensure!(server.is_running(), "it is not running");
        ensure!(server.flavor.name == machine.flavor, "its flavor is wrong");
        ensure!(
            server.fqdn == format!("{host}.hpc.{}", site.tld),
            "its name is wrong"
        );
        ensure!(
            zone.map(String::as_str) == machine.zone,
            "its zone is wrong"
        );
        if self.after.has_networking() {
            self.is_wired_as_the_inventory_says(server)?;
        } else {
            ensure!(
                address.is_none_or(|it| it == server.address),
                "its address is wrong"
            );
        }
        ensure!(
            self.has_image(server, machine.image) || (is_outdated && !site.rebuilds_outdated),
            "its image is wrong"
        );

        let mut attached = attached_to(&self.after.observed, &server.id);
        for (label, source) in site.volumes_of(host) {
            let position = attached.iter().position(|volume| match &source {
                Source::Existing(given) => volume.name == *given || volume.id.0 == *given,
                Source::Size(size) => {
                    let names = [format!("hpc-{label}"), format!("hpc-{host}-{label}")];
                    is_ours(&site.mark, volume)
                        && names.contains(&volume.name)
                        && volume.size_gb == *size
                }
            });
            attached.remove(position.with_context(|| format!("it lacks its {label} volume"))?);
        }
        let mut rest = attached.iter().flat_map(|it| &it.attachment);
        ensure!(rest.all(|it| it.key.is_none()), "it has a volume too many");
        Ok(())
    }

    /// A volume that waits for a server in error is neither attached nor kept.
    fn lists_what_it_keeps(&self) -> Result<()> {
        let owned = self.after.observed.owned_by(&self.site.mark);
        let loose = owned.volumes.values().filter(|it| it.attachment.is_none());
        let loose: BTreeSet<_> = loose.map(|it| &it.name).collect();
        let kept: BTreeSet<_> = self.plan.kept.keys().collect();
        let all_run = owned.servers.values().all(|it| it.is_running());
        ensure!(
            kept == loose || (!all_run && kept.is_subset(&loose)),
            "it keeps {loose:?}, and lists {kept:?}"
        );
        let named = &self.site.delete_volumes;
        // With the cluster absent, a volume that is `existing` stays out of reach.
        let mut volumes = owned.volumes.values().filter(|it| kept.contains(&it.name));
        ensure!(
            !volumes.any(|volume| named.contains(&volume.name)
                && !self.site.names_as_existing(&volume.name, &volume.id.0)),
            "a named volume is not deleted"
        );
        Ok(())
    }

    fn makes_no_blank_in_silence(&self) -> Result<()> {
        for step in self.plan.steps() {
            let Op::CreateVolume { key, .. } = &step.op else {
                continue;
            };
            let suffix = format!("-{}", key.label);
            if self.plan.kept.keys().any(|name| name.ends_with(&suffix)) {
                self.warns_of(&format!("`{}`", key.label))?;
            }
        }
        Ok(())
    }
}
