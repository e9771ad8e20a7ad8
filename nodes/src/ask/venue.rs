//! Asking for rows that a command uses itself, and does not print.

use std::io;
use std::path::PathBuf;
use std::sync::Arc;

use crisol_actors::{Embedded, Reply, Topology};
use crisol_cluster::{Access, Client, RemoteReply};
use crisol_fusion::RowReader;
use crisol_messages::api::{Request, Terms};
use crisol_messages::{Answer, Error, Question, Result, Row};
use crisol_store::Store;

use crate::cli::Global;
use crate::registry::registry;

/// Where a command that asks many questions has them run.
pub(crate) enum Venue {
    Here(PathBuf, Topology),
    /// With the priority of its jobs.
    Cluster(Box<Access>, i32),
}

impl Venue {
    pub(crate) fn of(global: &Global) -> Result<Self> {
        Ok(match global.access.access() {
            Some(access) => Self::Cluster(Box::new(access), global.priority),
            None => Self::Here(global.data_folder()?, global.topology()),
        })
    }

    /// Holds nothing between questions, so that each write is free to collect what it replaced.
    pub(crate) fn ask_for_rows(&self, question: Question) -> Result<(Answer, Vec<Row>)> {
        match self {
            Self::Here(data, topology) => {
                let engine =
                    Embedded::start(registry(), Arc::new(Store::new(data)), None, *topology);
                let Reply { mut answer, blobs, .. } = engine.ask(question, None, |_| ())?;
                let rows = RowReader::new(std::mem::take(&mut answer.rows), blobs.as_ref());
                Ok((answer, rows.collect::<Result<_>>()?))
            }
            Self::Cluster(access, priority) => {
                let terms = Terms { priority: *priority, ..Terms::default() };
                let client = Client::connect(access)?;
                let RemoteReply { answer, rows, .. } =
                    client.ask(&registry(), Request::Run(question), terms, &|_| ())?;
                let rows = rows.collect::<io::Result<_>>();
                Ok((
                    answer,
                    rows.map_err(|cause| cause.downcast().unwrap_or_else(Error::internal))?,
                ))
            }
        }
    }
}
