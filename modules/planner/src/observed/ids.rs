//! A cloud's ids, each kind a type of its own.

use std::fmt;

use serde::{Deserialize, Serialize};

macro_rules! typed_ids {
    ($($name:ident),*) => {$(
        #[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
        pub struct $name(pub String);

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str(&self.0)
            }
        }
    )*};
}

typed_ids!(ServerId, VolumeId, NetworkId, ImageId, FlavorId);
typed_ids!(SubnetId, PortId, GroupId, AddressId, ShareId);
