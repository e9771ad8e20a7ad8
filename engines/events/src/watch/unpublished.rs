//! The messages that listeners are owed. They are committed with their alerts, in lists that the
//! cluster removes once it has published them. An alert that was stored in any other way is in none.

use crisol_ingest::commit;
use crisol_messages::events::{UNPUBLISHED, unpublished_columns};
use crisol_messages::{Answer, DatasetKind, Error, Result, Row, Value, json};
use crisol_store::{Dataset, Manifest, lists};
use jiff::Timestamp;

use crate::alerts::{AlertCollector, AlertOutput, ID, LEVEL};
use crate::segments::SEGMENT_ALERTS;

/// With so many waiting, a turn takes the latest into its own, so that the manifest stays small.
const LISTS_BEFORE_MERGING: usize = 8;

pub(super) struct Unpublished<'a> {
    dataset: &'a Dataset,
    /// An answer without rows. A message is what one of its rows would be.
    blank: Answer,
    /// How the names of this turn's lists start.
    prefix: String,
    staged_count: usize,
    /// Only its lists are used.
    draft: Manifest,
}

impl<'a> Unpublished<'a> {
    /// `now` is later than that of any earlier turn with alerts.
    pub(super) fn new(dataset: &'a Dataset, output: &AlertOutput, now: Timestamp) -> Result<Self> {
        Ok(Self {
            dataset,
            blank: AlertCollector::new(output).finish(output, DatasetKind::Alerts)?,
            prefix: format!("{UNPUBLISHED}_{:018}", now.as_microsecond()),
            staged_count: 0,
            draft: commit::draft(dataset, DatasetKind::Alerts, Vec::new()),
        })
    }

    pub(super) fn stage(&mut self, alerts: &[Row]) -> Result<()> {
        if alerts.is_empty() {
            return Ok(());
        }
        let mut rows = self.take_latest(alerts.len()).unwrap_or_default();
        let mut alerts = Vec::from_iter(alerts);
        alerts.sort_by_key(|alert| &alert[..=ID]);
        for alert in alerts {
            let mut message = Vec::new();
            json::write_row(&mut message, &self.blank, alert).map_err(Error::internal)?;
            let message = String::from_utf8(message).map_err(Error::internal)?;
            rows.push(vec![alert[ID].clone(), alert[LEVEL].clone(), message.into()]);
        }
        let list = format!("{}_{:06}", self.prefix, self.staged_count);
        self.staged_count += 1;
        lists::stage(self.dataset, &mut self.draft, &list, &unpublished_columns(), &rows)
    }

    /// The rows of the latest list, if many wait and it has room. A damaged one is left to `verify`.
    fn take_latest(&mut self, coming: usize) -> Option<Vec<Row>> {
        let waiting =
            Vec::from_iter(self.draft.lists.keys().filter(|it| it.starts_with(UNPUBLISHED)));
        if self.staged_count > 0 || waiting.len() < LISTS_BEFORE_MERGING {
            return None;
        }
        let latest = waiting.last()?.to_string();
        let rows = lists::read(self.dataset, &latest, &unpublished_columns()).ok()?;
        if rows.len() + coming > SEGMENT_ALERTS {
            return None;
        }
        self.draft.lists.remove(&latest);
        Some(rows)
    }

    /// Names the lists in `manifest`, and gives the fact by which the coordinator finds them.
    pub(super) fn finish(mut self, manifest: &mut Manifest) -> Option<(String, Value)> {
        manifest.lists.retain(|name, _| !name.starts_with(UNPUBLISHED));
        self.draft.lists.retain(|name, _| name.starts_with(UNPUBLISHED));
        manifest.lists.append(&mut self.draft.lists);
        (self.staged_count > 0).then(|| (UNPUBLISHED.to_owned(), self.prefix.into()))
    }
}
