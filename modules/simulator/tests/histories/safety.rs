//! What no run may do, wherever it stops. It is judged from the cloud before and after.

use anyhow::{Result, ensure};
use muster_inventory::spec::Mark;
use muster_planner::observed::{Observed, Server, ServerId, Volume};
use muster_planner::plan::{Action, Effect, Op, Plan, Scope, Subject};
use muster_simulator::Cloud;

use crate::site::Site;

pub struct Run<'a> {
    pub site: &'a Site,
    pub scope: &'a Scope,
    pub plan: &'a Plan,
    pub before: &'a Cloud,
    pub after: &'a Cloud,
}

pub fn is_ours(mark: &Mark, volume: &Volume) -> bool {
    volume
        .owner
        .as_ref()
        .is_some_and(|(theirs, _)| theirs == mark)
}

impl Run<'_> {
    pub fn check_safety(&self) -> Result<()> {
        self.deletes_only_named_volumes()?;
        self.leaves_what_it_does_not_own()?;
        self.stays_in_its_scope()?;
        self.wipes_no_disk_unasked()?;
        if self.before.has_networking() {
            self.check_networking_safety()?;
        }
        self.declares_whom_it_interrupts()
    }

    pub fn covers(&self, host: &str) -> bool {
        match self.scope {
            Scope::Everything => true,
            Scope::Limit(hosts) | Scope::Rebuild { hosts, .. } => {
                hosts.contains(host) && self.site.machines.contains_key(host)
            }
            other => unreachable!("no history has the scope {other:?}"),
        }
    }

    pub fn servers_before(&self) -> impl Iterator<Item = &Server> {
        let servers = self.before.observed.servers.iter();
        servers.filter(|it| it.mark.as_ref() == Some(&self.site.mark))
    }

    fn volume_after(&self, volume: &Volume) -> Option<&Volume> {
        self.after
            .observed
            .volumes
            .iter()
            .find(|it| it.id == volume.id)
    }

    fn deletes_only_named_volumes(&self) -> Result<()> {
        let (site, named) = (self.site, &self.site.delete_volumes);
        let volumes = self.before.observed.volumes.iter();
        for Volume { name, id, .. } in volumes.filter(|it| self.volume_after(it).is_none()) {
            let is_named = named.contains(name) || (site.absent && named.contains("all"));
            ensure!(is_named, "{name} was deleted unasked");
            ensure!(
                !site.names_as_existing(name, &id.0),
                "{name} is `existing`, and was deleted"
            );
            ensure!(
                matches!(self.scope, Scope::Everything),
                "{name} was deleted under a limit"
            );
        }
        Ok(())
    }

    fn leaves_what_it_does_not_own(&self) -> Result<()> {
        let mark = &self.site.mark;
        let others = |observed: &Observed| {
            let (mut servers, mut networks) = (observed.servers.clone(), observed.networks.clone());
            servers.retain(|it| it.mark.as_ref() != Some(mark));
            networks.retain(|it| it.mark.as_ref() != Some(mark));
            (servers, networks)
        };
        ensure!(
            others(&self.before.observed) == others(&self.after.observed),
            "another owner's server or network changed"
        );
        let volumes = self.before.observed.volumes.iter();
        for volume in volumes.filter(|it| !is_ours(mark, it)) {
            let now = self.volume_after(volume);
            // Muster takes back its own attachments, and any goes when its server does.
            let may_leave = volume.attachment.as_ref().is_none_or(|attachment| {
                let is_gone = !self.after.root_disks.contains_key(&attachment.server);
                self.servers_before()
                    .any(|server| server.id == attachment.server)
                    && (attachment.key.is_some() || is_gone)
            });
            let may_arrive = self.site.names_as_existing(&volume.name, &volume.id.0);
            let mut allowed = volume.clone();
            if let Some(now) =
                now.filter(|now| may_leave && (may_arrive || now.attachment.is_none()))
            {
                allowed.attachment = now.attachment.clone();
            }
            ensure!(
                now == Some(&allowed),
                "another owner's {} changed",
                volume.name
            );
        }
        Ok(())
    }

    fn stays_in_its_scope(&self) -> Result<()> {
        let outside = |observed: &Observed| {
            let servers = observed.servers.iter().filter(|it| !self.covers(&it.host));
            let with_volumes = servers.map(|it| (it.clone(), attached_to(observed, &it.id)));
            with_volumes.collect::<Vec<_>>()
        };
        ensure!(
            outside(&self.before.observed) == outside(&self.after.observed),
            "a host outside the limit changed"
        );
        // A host's ports, public address and leftovers are part of the host.
        let is_a_part = |subject: &Subject| {
            matches!(
                subject,
                Subject::Port { .. } | Subject::PublicAddress { .. } | Subject::Found { .. }
            )
        };
        let mut changes = self.plan.changes.iter();
        let deletes = changes.any(|it| it.action == Action::Delete && !is_a_part(&it.subject));
        ensure!(
            !deletes || matches!(self.scope, Scope::Everything),
            "a limit removes something"
        );
        Ok(())
    }

    fn wipes_no_disk_unasked(&self) -> Result<()> {
        for server in self.servers_before() {
            let Server {
                id,
                host,
                placement,
                ..
            } = server;
            if self.before.root_disks.get(id) == self.after.root_disks.get(id) {
                continue;
            }
            let subject = Subject::Server { host: host.clone() };
            let change = self.plan.changes.iter().find(|it| it.subject == subject);
            let shown_as = match (self.scope, self.site.machines.get(host)) {
                (Scope::Rebuild { .. }, _) => Action::Rebuild,
                (_, None) => Action::Delete,
                _ if self.site.absent => Action::Delete,
                _ if self.site.replace.contains(host) => Action::Replace,
                (_, Some(machine))
                    if self.site.rebuilds_outdated && self.after.root_disks.contains_key(id) =>
                {
                    let is_current = self.has_image(server, machine.image)
                        && server.disk
                            == self.after.observed.owned_by(&self.site.mark).servers[&**host].disk;
                    ensure!(!is_current, "{host} was not outdated, and was wiped");
                    Action::Rebuild
                }
                (_, Some(machine)) => {
                    let zone = placement.get("node_availability_zone").map(String::as_str);
                    let mut fields = change.iter().flat_map(|it| &it.fields);
                    let is_marked = fields.any(|it| it.effect == Some(Effect::ForcesReplacement));
                    let is_forced = zone != machine.zone
                        || (self.before.has_networking() && self.needs_new_server(host));
                    ensure!(is_forced && is_marked, "{host} was wiped unasked");
                    Action::Replace
                }
            };
            ensure!(
                change.is_some_and(|it| it.action == shown_as),
                "{host} was wiped unseen"
            );
        }
        Ok(())
    }

    fn declares_whom_it_interrupts(&self) -> Result<()> {
        let stops = |running: &&Server| {
            self.plan.steps().any(|step| match &step.op {
                Op::DeleteServer { server }
                | Op::RebuildServer { server, .. }
                | Op::ResizeServer { server, .. }
                | Op::ReaddressServer { server, .. }
                | Op::DetachVolume { server, .. } => *server == running.id,
                Op::Networking(op) => self.unplugs(op, running),
                _ => false,
            })
        };
        let in_service = self.servers_before().filter(|it| it.is_in_service());
        let mut stopped: Vec<_> = in_service.filter(stops).map(|it| &it.host).collect();
        stopped.sort();
        let declared: Vec<_> = self
            .plan
            .interruption
            .iter()
            .flat_map(|it| &it.hosts)
            .collect();
        ensure!(
            stopped == declared,
            "it interrupts {stopped:?}, and declares {declared:?}"
        );
        Ok(())
    }
}

pub fn attached_to(observed: &Observed, server: &ServerId) -> Vec<Volume> {
    let is_there = |it: &&Volume| it.attachment.iter().any(|it| it.server == *server);
    observed.volumes.iter().filter(is_there).cloned().collect()
}
