//! The image and the flavor that a host needs, as parts of a plan.

use muster_inventory::spec::{Node, Pick};

use super::Draft;
use crate::catalog::{look_up_flavor, variable};
use crate::cloud_config;
use crate::observed::{Disk, Flavor, Image};
use crate::plan::{Action, Field, Op, Reason, StepId, Subject};

impl<'a> Draft<'a> {
    /// The image that a host needs now; one that cannot be found is a fault.
    pub fn need_image(&mut self, host: &str, pick: &Pick) -> Option<&'a Image> {
        let found = self
            .images
            .get(pick)
            .and_then(|image| match &image.needs.inactive {
                Some(state) => Err(format!(
                    "the image {} is {state}, not active; wait for it, or choose another",
                    image.name
                )),
                None => Ok(image),
            });
        let report = |problem| self.faults.add_for(host, &variable("image", pick), problem);
        found.map_err(report).ok()
    }

    pub fn need_flavor(&mut self, node: &Node) -> Option<&'a Flavor> {
        let found = look_up_flavor(&self.owned.all.flavors, &node.flavor);
        let report = |problem| {
            self.faults
                .add_for(&node.name, &variable("flavor", &node.flavor), problem)
        };
        found.map_err(report).ok()
    }

    /// The step after which the image can be used, when it has yet to be built.
    pub fn build(&mut self, image: &Image) -> Option<StepId> {
        if image.ready {
            return None;
        }
        let subject = Subject::Image {
            name: image.name.clone(),
        };
        let op = Op::BuildImage {
            image: image.id.clone(),
        };
        let planned = self.change_of(&subject).into_iter();
        if let Some(step) = planned.flat_map(|it| &it.steps).find(|it| it.op == op) {
            return Some(step.id);
        }
        let mut change = self.change(subject, Action::Create, Reason::Inventory);
        Some(change.field(Field::added("id", &image.id)).step(op, []))
    }

    pub fn disk(&self, node: &Node, image: &Image) -> Disk {
        Disk {
            image: image.id.clone(),
            admin_user: self.spec.vars.cluster_admin_user.clone(),
            user_data_digest: cloud_config::digest(self.spec, node),
        }
    }
}
