//! What all the queries of one coordinator share.

use std::sync::Arc;

use crisol_actors::Host;

use crate::link::Link;
use crate::members::Directory;
use crate::monitor::Monitor;

pub(crate) struct QueryRunner {
    pub(super) link: Link,
    pub(super) host: Arc<Host>,
    pub(super) directory: Arc<Directory>,
    pub(super) monitor: Arc<Monitor>,
}
