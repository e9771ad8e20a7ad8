//! The commands that do more than ask one request. The others come from their engines' requests.

mod backup;
mod cluster;
#[cfg(feature = "crawl")]
mod crawl;
#[cfg(feature = "follow")]
mod follow;
mod ingest;
#[cfg(feature = "mcp")]
mod mcp;
#[cfg(feature = "cluster")]
mod node;
#[cfg(feature = "tables")]
mod places;
#[cfg(feature = "tables")]
mod points;
mod screen;
#[cfg(feature = "serve")]
mod serve;
mod show;
#[cfg(feature = "tables")]
mod sql;
#[cfg(feature = "streams")]
mod stream;
#[cfg(feature = "cluster")]
pub(crate) mod up;
#[cfg(feature = "serve")]
mod user;
#[cfg(feature = "watch")]
mod watch;

use crate::Command;

/// Those that fill a dataset, with which the help starts.
pub(crate) fn filling() -> Vec<Command> {
    vec![
        #[cfg(feature = "crawl")]
        Command::new("crawl", crawl::run),
        Command::new("ingest", ingest::run),
    ]
}

pub(crate) fn reading() -> Vec<Command> {
    vec![
        Command::new("show", show::run),
        screen::command(),
        #[cfg(feature = "follow")]
        Command::group("follow", follow::run),
    ]
}

pub(crate) fn others() -> Vec<Command> {
    vec![
        #[cfg(feature = "tables")]
        sql::command(),
        #[cfg(feature = "tables")]
        Command::new("near", points::near),
        #[cfg(feature = "tables")]
        Command::new("within", points::within),
        #[cfg(feature = "watch")]
        Command::new("watch", watch::run),
        #[cfg(feature = "streams")]
        Command::group("stream", stream::run),
        #[cfg(feature = "serve")]
        Command::new("serve", serve::run),
        #[cfg(feature = "serve")]
        Command::group("user", user::run),
        #[cfg(feature = "mcp")]
        Command::new("mcp", mcp::run),
        Command::new("backup", backup::backup),
        Command::new("restore", backup::restore),
        Command::group("cache", cluster::cache),
        Command::new("jobs", cluster::jobs),
        #[cfg(feature = "cluster")]
        Command::new("up", up::run),
        #[cfg(feature = "cluster")]
        Command::new("node", node::run),
    ]
}
