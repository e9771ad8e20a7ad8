//! `crisol node`: from options, variables and a file to a running node.

mod config;
mod log;
mod options;

use std::net::{Ipv4Addr, SocketAddr, ToSocketAddrs};
use std::ops::RangeInclusive;
use std::path::Path;
use std::sync::Arc;

use bytesize::ByteSize;
use crisol_actors::Role;
use crisol_bucket::S3Bucket;
use crisol_core::Registry;
use crisol_learn::Learner;
use crisol_messages::schedule::Policy;
use crisol_messages::{Answer, Column, ColumnType, Error, Result};
use crisol_nodes::{NodeSettings, Streams, run_node};
use tracing::Level;

use self::options::NodeArgs;
use crate::global::CORES_MAX;
use crate::output::{Format, print_table};
use crate::place::Place;
use crate::{Exit, Global};

pub(crate) const GROUP_SIZES: RangeInclusive<u32> = 1..=64;
const GROUP_SIZE: u32 = 4;
const PAGE_CACHE: ByteSize = ByteSize::mib(256);
const JOBS_MAX: u32 = 256;
const NAME_CHARS_MAX: usize = 64;

pub(super) fn run(mut arguments: NodeArgs, mut global: Global) -> Result<Exit> {
    if let Some(path) = arguments.config.clone() {
        config::fill_in(&path, &mut arguments, &mut global)?;
    }
    let (settings, queue) = (settings(&arguments, &global)?, arguments.queue.unwrap_or_default());
    if arguments.check {
        return print_settings(&settings, queue, global.format).map(|()| Exit::Done);
    }
    log::start(arguments.log.unwrap_or(Level::INFO), arguments.log_format.unwrap_or_default())?;
    let registry = (global.registry)();
    let learner =
        Learner::start(&settings.data, registry.engines.iter().map(|engine| engine.name()));
    run_node(&settings, Registry { queue, forecaster: Some(Arc::new(learner)), ..registry })?;
    Ok(Exit::Done)
}

fn settings(arguments: &NodeArgs, global: &Global) -> Result<NodeSettings> {
    let access = global.access.access().ok_or_else(|| {
        Error::bad_request("a node needs the address of a NATS server")
            .hint("give --server nats://HOST:4222, or start a whole cluster with `crisol up`")
    })?;
    access.check()?;
    let roles = arguments.roles.clone().unwrap_or(Role::ALL.to_vec());
    if roles.is_empty() {
        return Err(Error::bad_request("`roles` is empty").hint("leave it out for all four"));
    }
    if arguments.metrics_token.as_ref().is_some_and(|token| token.is_empty()) {
        return Err(
            Error::bad_request("`metrics_token` is empty").hint("leave it out for no token")
        );
    }
    within("cores", global.cores.first().copied(), 1..=CORES_MAX as u32)?;
    Ok(NodeSettings {
        access,
        name: word("name", &arguments.name, "-_.")?,
        group: word("group", &arguments.group, "-_")?,
        group_size: within("group_size", arguments.group_size, GROUP_SIZES)?.unwrap_or(GROUP_SIZE),
        roles: roles.into_iter().collect(),
        cores: global.topology().cores.get(),
        data: global.data_folder()?,
        objects: bucket(arguments.objects.as_deref(), global)?,
        copies_bytes_max: global.copies_bytes_max(),
        page_cache_bytes: arguments.page_cache.unwrap_or(PAGE_CACHE).as_u64(),
        no_cache: global.options.no_cache,
        jobs_max: within("jobs_max", arguments.jobs_max, 1..=2048)?.unwrap_or(JOBS_MAX) as usize,
        streams: Streams {
            replicas: within("replicas", arguments.replicas, 1..=5)?.map(|n| n as usize),
        },
        metrics: arguments.metrics.as_deref().map(address).transpose()?,
        metrics_token: arguments.metrics_token.clone(),
        protocol: arguments.protocol,
        rollout: arguments.rollout,
    })
}

/// That of `--objects`, or else of `--data`, if either names one.
pub(crate) fn bucket(objects: Option<&Path>, global: &Global) -> Result<Option<Arc<S3Bucket>>> {
    let objects = objects.filter(|typed| !typed.as_os_str().is_empty());
    match objects.map_or_else(|| global.place(), Place::parse)? {
        Place::Bucket(bucket) => Ok(Some(bucket)),
        Place::Folder(_) if objects.is_none() => Ok(None),
        Place::Folder(_) => {
            Err(Error::bad_request("`objects` is not a bucket").hint("write s3://BUCKET/PREFIX"))
        }
    }
}

fn address(text: &str) -> Result<SocketAddr> {
    let on_loopback =
        text.trim_start_matches(':').parse().map(|port| (Ipv4Addr::LOCALHOST, port).into());
    on_loopback.ok().or_else(|| text.to_socket_addrs().ok()?.next()).ok_or_else(|| {
        Error::bad_request(format!("`metrics` cannot be `{text}`"))
            .hint("write 9464 for this machine alone, or 0.0.0.0:9464 for any that can reach it")
    })
}

pub(crate) fn within(
    key: &str,
    given: Option<u32>,
    range: RangeInclusive<u32>,
) -> Result<Option<u32>> {
    match given {
        Some(number) if !range.contains(&number) => Err(Error::bad_request(format!(
            "`{key}` cannot be {number}"
        ))
        .hint(format!("give a number from {} to {}", range.start(), range.end()))),
        _ => Ok(given),
    }
}

/// Names go into keys and logs.
fn word(key: &str, given: &Option<String>, marks: &str) -> Result<Option<String>> {
    let is_fit = |name: &str| {
        (1..=NAME_CHARS_MAX).contains(&name.len())
            && name.chars().all(|c| c.is_ascii_alphanumeric() || marks.contains(c))
    };
    match given {
        Some(name) if !is_fit(name) => Err(Error::bad_request(format!(
            "`{key}` cannot be `{name}`"
        ))
        .hint(format!("use up to {NAME_CHARS_MAX} unaccented letters, digits and `{marks}`"))),
        _ => Ok(given.clone()),
    }
}

fn print_settings(settings: &NodeSettings, queue: Policy, format: Format) -> Result<()> {
    let [login, tls] = settings.access.manner()?;
    let roles: Vec<String> = settings.roles.iter().map(ToString::to_string).collect();
    let by_itself = format!("the first with one of its {} seats free", settings.group_size);
    let lines = [
        ("server", settings.access.hosts()),
        ("login", login.to_owned()),
        ("tls", tls.to_owned()),
        ("name", settings.name.clone().unwrap_or("after this machine".to_owned())),
        ("group", settings.group.clone().unwrap_or(by_itself)),
        ("roles", roles.join(", ")),
        ("cores", settings.cores.to_string()),
        ("data", settings.data.display().to_string()),
        ("objects", settings.objects.as_ref().map_or("on NATS".to_owned(), |it| it.place())),
        ("page_cache", ByteSize(settings.page_cache_bytes).to_string()),
        ("replicas", settings.streams.replicas.map_or("as they are".to_owned(), |n| n.to_string())),
        ("jobs_max", settings.jobs_max.to_string()),
        ("queue", queue.to_string()),
        ("metrics", settings.metrics.map_or("none".to_owned(), |address| address.to_string())),
        ("rollout", settings.rollout.map_or("none".to_owned(), |n| n.to_string())),
    ];
    let columns = Column::list(&[("setting", ColumnType::Text), ("value", ColumnType::Text)]);
    let rows = lines.map(|(key, value)| vec![key.into(), value.into()]);
    print_table(&Answer::table(columns, rows.into()), format)
}
