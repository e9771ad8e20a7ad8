//! Real nodes on a real `nats-server`: the one that `CRISOL_NATS_SERVER` names, else the system's.

mod bus;
mod failures;
mod jobs;
mod membership;
pub mod rig;
mod scenarios;
mod storage;
mod up;
