//! What a cluster keeps in JetStream. The names are part of the stored format.

use std::time::Duration;

use async_nats::jetstream::stream::{Config, DiscardPolicy, StorageType};
use crisol_messages::{Error, ErrorCode, Result};
use crisol_store::Identity;

use crate::link::{Attempt, Link, is_not_found};
use crate::queries::list::{QUERIES, QueryList, input_stream, results_stream};
use crate::scratch::{BLOBS, DEFINITIONS, PAGES, ScratchStream};

/// Key-value buckets, and an object store.
pub(crate) const CATALOG: &str = "crisol-catalog";
pub(crate) const SEATS: &str = "crisol-seats";
pub(crate) const OBJECTS: &str = "crisol-data";
/// An empty stream, whose description is the cluster's identity. Unlike a message, a stream can be
/// created in a store that is full.
const IDENTITY: &str = "crisol-identity";

pub(crate) const SEAT_LIFETIME: Duration = Duration::from_secs(10);

#[derive(Clone, Copy)]
pub struct Streams {
    /// If `None`, new streams get three on a NATS cluster, and old ones stay as they are.
    pub replicas: Option<usize>,
}

impl Streams {
    /// Creates whatever is missing.
    pub async fn ensure(self, link: &Link) -> Result<()> {
        let server = link.client.server_info();
        if !server.jetstream {
            return Err(Error::bad_request("this NATS server has JetStream turned off")
                .hint("start it with -js, or with `jetstream {}` in its config"));
        }
        if server.cluster.is_none() && self.replicas.is_some_and(|replicas| replicas > 1) {
            return Err(Error::bad_request(
                "--replicas needs as many NATS servers, and this one is alone",
            )
            .hint("cluster the servers, or leave it out"));
        }
        let replicas = self.replicas.unwrap_or(if server.cluster.is_some() { 3 } else { 1 });
        for config in configs() {
            let config = Config { num_replicas: replicas, ..config };
            let action = format!("create the stream {} with {replicas} replica(s)", config.name);
            link.patiently(&action, || self.ensure_one(link, &config)).await?;
        }
        link.patiently("set the replicas of continuous queries", || self.replicate_others(link))
            .await
    }

    /// The streams that are created later.
    async fn replicate_others(self, link: &Link) -> Attempt<()> {
        if self.replicas.is_none() {
            return Ok(());
        }
        if let Ok(stream) = link.jetstream.get_stream(IDENTITY).await {
            self.replicate(link, &stream.cached_info().config).await?;
        }
        for entry in QueryList::read(link).await?.0.queries {
            let inputs = entry.inputs.iter().map(|input| input_stream(&input.stream));
            for name in inputs.chain([results_stream(entry.id)]) {
                // One that an operator has deleted must not keep the node from starting.
                if let Ok(stream) = link.jetstream.get_stream(name).await {
                    self.replicate(link, &stream.cached_info().config).await?;
                }
            }
        }
        Ok(())
    }

    async fn ensure_one(self, link: &Link, config: &Config) -> Attempt<()> {
        let stream = link.jetstream.get_or_create_stream(config.clone()).await?;
        self.replicate(link, &stream.cached_info().config).await
    }

    async fn replicate(self, link: &Link, found: &Config) -> Attempt<()> {
        if let Some(num_replicas) = self.replicas.filter(|&wanted| wanted != found.num_replicas) {
            link.jetstream.update_stream(Config { num_replicas, ..found.clone() }).await?;
        }
        Ok(())
    }
}

pub(crate) async fn read_identity(link: &Link) -> Attempt<Option<Identity>> {
    match link.jetstream.get_stream(IDENTITY).await {
        Err(cause) if is_not_found(&cause.kind()) => Ok(None),
        stream => Ok(Some(identity_in(&stream?.cached_info().config)?)),
    }
}

/// Unless the cluster has one. Gives the one that it then has.
pub(crate) async fn create_identity(link: &Link, identity: Identity) -> Attempt<Identity> {
    let catalog = link.jetstream.get_stream(format!("KV_{CATALOG}")).await?;
    let config = Config {
        name: IDENTITY.to_owned(),
        description: Some(serde_json::to_string(&identity)?),
        subjects: vec!["crisol.work.identity".to_owned()],
        max_messages: 1,
        num_replicas: catalog.cached_info().config.num_replicas,
        ..Config::default()
    };
    Ok(identity_in(&link.jetstream.get_or_create_stream(config).await?.cached_info().config)?)
}

fn identity_in(config: &Config) -> Result<Identity> {
    serde_json::from_str(config.description.as_deref().unwrap_or_default()).map_err(|cause| {
        Error::new(ErrorCode::Damaged, format!("the stream {IDENTITY} is damaged: {cause}"))
            .hint("delete that stream, and the nodes make it again")
    })
}

/// The library's own ways to create a bucket fail on a 2.9 server, and let a replica that is behind
/// answer a read. These have `allow_direct` off, so only the leader does.
fn configs() -> [Config; 7] {
    let bucket = |name| Config {
        name: format!("KV_{name}"),
        subjects: vec![format!("$KV.{name}.>")],
        max_messages_per_subject: 1,
        allow_rollup: true,
        discard: DiscardPolicy::New,
        ..Config::default()
    };
    let objects = Config {
        name: format!("OBJ_{OBJECTS}"),
        subjects: vec![format!("$O.{OBJECTS}.C.>"), format!("$O.{OBJECTS}.M.>")],
        max_messages_per_subject: -1,
        ..bucket(OBJECTS)
    };
    let place = |place: ScratchStream| Config {
        name: place.stream.to_owned(),
        subjects: vec![format!("{}.>", place.subject)],
        max_age: place.lifetime,
        max_messages: place.parts_max,
        discard: DiscardPolicy::New,
        allow_direct: true,
        ..Config::default()
    };
    let seats = Config { storage: StorageType::Memory, max_age: SEAT_LIFETIME, ..bucket(SEATS) };
    [
        bucket(CATALOG),
        objects,
        place(BLOBS),
        place(PAGES),
        seats,
        bucket(QUERIES),
        place(DEFINITIONS),
    ]
}
