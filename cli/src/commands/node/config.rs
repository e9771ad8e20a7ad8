//! A node's config file.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use bytesize::ByteSize;
use crisol_messages::{Error, Result, Secret};
use serde::Deserialize;

use super::log::LogFormat;
use super::options::NodeArgs;
use crate::Global;
use crate::place::scheme_of;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ConfigFile {
    server: Option<Listed>,
    user: Option<Secret>,
    password: Option<Secret>,
    token: Option<Secret>,
    creds: Option<PathBuf>,
    tlsca: Option<PathBuf>,
    tlscert: Option<PathBuf>,
    tlskey: Option<PathBuf>,
    data: Option<PathBuf>,
    objects: Option<PathBuf>,
    local_copies: Option<ByteSize>,
    name: Option<String>,
    group: Option<Word>,
    group_size: Option<u32>,
    roles: Option<Listed>,
    cores: Option<u32>,
    page_cache: Option<ByteSize>,
    replicas: Option<u32>,
    jobs_max: Option<u32>,
    queue: Option<String>,
    log: Option<String>,
    log_format: Option<LogFormat>,
    metrics: Option<Word>,
    metrics_token: Option<Secret>,
    rollout: Option<u32>,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a string, or a list of strings")]
enum Listed {
    WithCommas(String),
    Apart(Vec<String>),
}

impl Listed {
    fn with_commas(self) -> String {
        match self {
            Self::WithCommas(text) => text,
            Self::Apart(items) => items.join(","),
        }
    }
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a name or a number")]
enum Word {
    Text(String),
    Number(u32),
}

impl Word {
    fn text(self) -> String {
        match self {
            Self::Text(text) => text,
            Self::Number(number) => number.to_string(),
        }
    }
}

/// Sets from the file whatever no option or variable has set.
pub(super) fn fill_in(path: &Path, node: &mut NodeArgs, global: &mut Global) -> Result<()> {
    let refuse =
        |cause: &dyn std::fmt::Display| Error::bad_request(format!("{}: {cause}", path.display()));
    let text = std::fs::read_to_string(path).map_err(|cause| match cause.kind() {
        ErrorKind::InvalidData => refuse(&cause).hint("save it as UTF-8, as TOML requires"),
        _ => refuse(&cause),
    })?;
    let file: ConfigFile = toml::from_str(&text).map_err(|cause| {
        // The library's own text quotes the line, which may hold a password.
        let before = text.get(..cause.span().map_or(0, |span| span.start)).unwrap_or_default();
        refuse(&format_args!("line {}: {}", before.split('\n').count(), cause.message()))
            .hint("keys are the options of `crisol node --help`, with underscores, and text goes in quotes")
    })?;
    let beside =
        |named: Option<PathBuf>| match (named.as_ref()?.strip_prefix("~"), dirs::home_dir()) {
            _ if scheme_of(named.as_ref()?).is_some() => named,
            (Ok(below), Some(home)) => Some(home.join(below)),
            _ => Some(path.parent()?.join(named?)),
        };
    let roles = file.roles.map(|roles| {
        roles.with_commas().split(',').filter(|role| !role.is_empty()).map(str::parse).collect()
    });
    let log =
        file.log.map(|level| level.parse().map_err(|_| format!("`{level}` is not a log level")));

    fn fill<T>(given: &mut Option<T>, from_file: Option<T>) {
        *given = given.take().or(from_file);
    }
    let access = &mut global.access;
    fill(&mut access.server, file.server.map(|servers| servers.with_commas().into()));
    fill(&mut access.user, file.user);
    fill(&mut access.password, file.password);
    fill(&mut access.token, file.token);
    fill(&mut access.creds, beside(file.creds));
    fill(&mut access.tlsca, beside(file.tlsca));
    fill(&mut access.tlscert, beside(file.tlscert));
    fill(&mut access.tlskey, beside(file.tlskey));
    fill(&mut global.data, beside(file.data));
    global.cores.extend(file.cores.filter(|_| global.cores.is_empty()));
    fill(&mut global.local_copies, file.local_copies.map(|size| size.as_u64()));
    fill(&mut node.objects, file.objects);
    fill(&mut node.name, file.name);
    fill(&mut node.group, file.group.map(Word::text));
    fill(&mut node.group_size, file.group_size);
    fill(&mut node.roles, roles.transpose().map_err(|cause: Error| refuse(&cause))?);
    fill(&mut node.page_cache, file.page_cache);
    fill(&mut node.replicas, file.replicas);
    fill(&mut node.jobs_max, file.jobs_max);
    fill(
        &mut node.queue,
        file.queue.as_deref().map(str::parse).transpose().map_err(|cause: Error| refuse(&cause))?,
    );
    fill(&mut node.metrics, file.metrics.map(Word::text));
    fill(&mut node.metrics_token, file.metrics_token);
    fill(&mut node.rollout, file.rollout);
    fill(&mut node.log_format, file.log_format);
    fill(&mut node.log, log.transpose().map_err(|cause| refuse(&cause))?);
    Ok(())
}
