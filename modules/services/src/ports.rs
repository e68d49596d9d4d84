//! The ports on which control answers the nodes. As an enum, no two can be the same.

#[repr(u16)]
pub enum Port {
    Homes = 6830,
    SignIn = 6831,
    Wildcard = 6832,
    Drift = 6833,
}
