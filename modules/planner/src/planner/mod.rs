//! The planner: compares the spec with what was observed, and leaves the executor no choices.

mod credential;
mod draft;
mod found;
mod limits;
mod networking;
mod quotas;
mod review;
mod room;
mod servers;
mod shares;
mod volumes;
mod zones;

use muster_inventory::fault::Faults;
use muster_inventory::spec::Spec;

use crate::observed::Observed;
use crate::ownership;
use crate::plan::{Plan, Scope};
use draft::Draft;
use networking::{groups, network, ports, public, wiring};
use servers::{pool, rebuild};
use volumes::kept;

pub use networking::network::{advice_to_move, overlap};
pub use networking::wiring::access_gateways;
pub use review::review;
pub use servers::rebuild::batches;

pub fn plan(spec: &Spec, observed: &Observed, scope: &Scope) -> Result<Plan, Faults> {
    ownership::check(spec, observed)?;
    scope.check_fits(spec)?;
    let scope = &scope.within(spec);
    let mut draft = Draft::new(spec, observed, scope);
    match scope {
        _ if spec.is_absent() => remove(&mut draft),
        Scope::Rebuild {
            hosts,
            image,
            batch_size,
        } => {
            network::check_unmoved(&mut draft);
            rebuild::plan(&mut draft, hosts, image.as_deref(), *batch_size);
            let bindings = volumes::bind(&mut Draft::new(spec, observed, scope));
            kept::list_kept(&mut draft, &bindings, &Default::default());
        }
        Scope::Reboot {
            hosts, batch_size, ..
        } => rebuild::reboot(&mut draft, hosts, *batch_size),
        Scope::ViaSlurm(hosts) => {
            credential::plan(&mut draft);
            rebuild::via_slurm(&mut draft, hosts);
        }
        Scope::Launch(_) => pool::launch(&mut draft),
        Scope::Release(_) => pool::release(&mut draft),
        Scope::Everything | Scope::Limit(_) => converge(&mut draft),
    }
    let mut plan = draft.finish()?;
    if let (Scope::Reboot { reason, .. }, Some(interruption)) = (scope, &mut plan.interruption) {
        interruption.reason = reason.clone();
    }
    Ok(plan)
}

/// What is given up comes first, so that its volumes, addresses and quota are free for what is wanted.
fn converge(draft: &mut Draft) {
    credential::plan(draft);
    found::plan(draft);
    let bindings = volumes::bind(draft);
    let wiring = wiring::resolve(draft);
    network::check_unmoved(draft);
    let network = network::provide(draft);
    let networking = [Vec::from_iter(network), groups::provide(draft)].concat();
    let departures = servers::retire(draft, &wiring);
    let released = volumes::release(draft, &bindings, &departures, network);
    let before = ports::Before {
        networking: &networking,
        departures: &departures,
        released: &released,
    };
    let mut ports = ports::retire(draft, &wiring, &before);
    let freed = public::retire(draft, &ports);
    ports::provide_all(draft, &mut ports, &before, &freed);
    let arrivals = servers::provide(draft, network, &departures, &released, &ports);
    let public = public::provide(draft, &ports, &freed, network);
    let unplugged = [networking, ports.all_steps(), public].concat();
    volumes::provide(draft, &bindings, &arrivals, &released);
    shares::provide(draft, &unplugged);
    shares::retire(draft, &[]);
    shares::note_risks(draft);
    groups::remove_unwanted(draft, &unplugged);
    network::remove_unwanted(draft, unplugged);
    kept::delete_named(draft, &bindings, &released, &[]);
    kept::list_kept(draft, &bindings, &released);
    kept::warn_of_undeleted(draft);
    servers::warn_of_untouched(draft);
    draft.put_way_in_last();
    if draft.spec.vars.cluster_rebuild_outdated {
        rebuild::outdated(draft);
    }
    room::check(draft);
    quotas::check(draft);
}

fn remove(draft: &mut Draft) {
    credential::plan(draft);
    found::plan(draft);
    let wiring = Default::default();
    let departures = servers::retire(draft, &wiring);
    let bindings = volumes::bind(draft);
    let released = volumes::release(draft, &bindings, &departures, None);
    // Any node may have the homes mounted, and the state volume says which shares there are.
    let unused = [
        shares::retire(draft, &departures.steps()),
        departures.steps(),
    ]
    .concat();
    kept::delete_named(draft, &bindings, &released, &unused);
    kept::list_kept(draft, &bindings, &released);
    let before = ports::Before {
        networking: &[],
        departures: &departures,
        released: &released,
    };
    let ports = ports::retire(draft, &wiring, &before);
    let unplugged = [
        departures.steps(),
        ports.all_steps(),
        public::retire(draft, &ports).into_values().collect(),
    ]
    .concat();
    groups::remove_unwanted(draft, &unplugged);
    network::remove_unwanted(draft, unplugged);
}
