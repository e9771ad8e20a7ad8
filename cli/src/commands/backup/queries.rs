//! A cluster's continuous queries in a backup, as the requests that would add them.

use crisol_backup::{Report, Status};
use crisol_messages::{Error, Result, Warning};
use crisol_service::requests::{AddQuery, RemoveQuery};

use super::attachment::Attachment;
use crate::Session;

/// It has a session only on a cluster.
pub(super) struct Queries<'a>(pub(super) Option<&'a Session>);

impl Queries<'_> {
    fn running(&self) -> Result<Vec<AddQuery>> {
        match self.0 {
            #[cfg(feature = "cluster")]
            Some(session) => session.client()?.continuous_queries(),
            _ => Ok(Vec::new()),
        }
    }

    fn statuses(&self, saved: &[u8]) -> Result<Vec<(AddQuery, Status)>> {
        let saved: Vec<AddQuery> = serde_json::from_slice(saved).map_err(Error::internal)?;
        let running = self.running()?;
        let with_status = |query: AddQuery| {
            let here = running.iter().find(|here| here.name == query.name);
            let status =
                Status::of_restoring(here.map(|here| here.definition() == query.definition()));
            (query, if self.0.is_some() { status } else { Status::Skipped })
        };
        Ok(saved.into_iter().map(with_status).collect())
    }
}

impl Attachment for Queries<'_> {
    fn name(&self) -> &'static str {
        "continuous queries"
    }

    fn item(&self) -> &'static str {
        "continuous query"
    }

    fn saved(&self) -> Result<Option<Vec<u8>>> {
        self.0.map(|_| serde_json::to_vec(&self.running()?).map_err(Error::internal)).transpose()
    }

    fn compare(&self, saved: &[u8]) -> Result<Vec<(String, Status)>> {
        Ok(self.statuses(saved)?.into_iter().map(|(query, status)| (query.name, status)).collect())
    }

    fn restore(&self, saved: &[u8], report: &mut Report) -> Result<()> {
        for (query, status) in self.statuses(saved)? {
            let Some(session) = self.0 else {
                let message = format!(
                    "the continuous query `{}` runs only on a cluster, and stays in the backup",
                    query.name
                );
                report.warnings.push(Warning::new("query_skipped", message));
                continue;
            };
            if status == Status::Replaced {
                session.ask_for_rows(RemoveQuery { name: query.name.clone() })?;
            }
            if status != Status::Unchanged {
                session.ask_for_rows(query)?;
            }
        }
        Ok(())
    }
}
