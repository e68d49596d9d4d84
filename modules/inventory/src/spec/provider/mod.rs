//! What each provider makes of the variables: what it needs, ignores and refuses.

pub(super) mod foreign;
pub(super) mod local;
pub(super) mod none;
pub(super) mod openstack;
pub(super) mod opentofu;
