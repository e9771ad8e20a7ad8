//! From alerts to an answer: a list or counts, and their summary.

use std::cmp::Reverse;

use crisol_fusion::{Blobs, Counts, SortedRows, Tally};
use crisol_messages::ColumnType::Integer;
use crisol_messages::{Answer, Column, DatasetKind, Result, Row, Value, codec};
use crisol_survey::event_fields;
use serde::{Deserialize, Serialize};

use super::AlertOutput;
use super::summary::Summary;

/// `--where` judges so many at once.
const BATCH_ALERTS: usize = 2048;

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct AlertCollector {
    pub(crate) tally: Tally,
    rows: SortedRows,
    /// By a value, or by several that are encoded as one.
    counts: Counts,
    summary: Summary,
}

impl AlertCollector {
    pub(crate) fn new(output: &AlertOutput) -> Self {
        Self { rows: SortedRows::new(output.limit), ..Self::default() }
    }

    pub(crate) fn add(
        &mut self,
        output: &AlertOutput,
        alerts: impl IntoIterator<Item = Result<Row>>,
        blobs: &dyn Blobs,
    ) -> Result<()> {
        let mut alerts = alerts.into_iter().peekable();
        while alerts.peek().is_some() {
            let batch = alerts.by_ref().take(BATCH_ALERTS).collect::<Result<_>>()?;
            for alert in output.passing(batch, &mut self.tally)? {
                self.add_one(output, alert, blobs)?;
            }
        }
        Ok(())
    }

    fn add_one(&mut self, output: &AlertOutput, mut alert: Row, blobs: &dyn Blobs) -> Result<()> {
        self.summary.add(&mut alert)?;
        if output.by.is_empty() {
            return self.rows.push(alert, blobs);
        }
        output.keys(&alert).into_iter().try_for_each(|mut key| {
            let key =
                if key.len() == 1 { key.remove(0) } else { Value::Bytes(codec::encode(&key)?) };
            self.counts.add(key, 1)
        })
    }

    pub(crate) fn fuse(&mut self, other: Self, blobs: &dyn Blobs) -> Result<()> {
        self.tally.fuse(other.tally);
        self.summary.fuse(other.summary)?;
        self.counts.fuse(other.counts)?;
        self.rows.fuse(other.rows, blobs)
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.summary.total() == 0
    }

    /// As [`Self::finish`], with the overview that a question about all alerts has.
    pub(crate) fn summed_up(mut self, output: &AlertOutput, kind: DatasetKind) -> Result<Answer> {
        let (sections, ends) = (self.summary.take_overview(), self.summary.ends());
        let mut answer = self.finish(output, kind)?;
        answer.sections.extend(sections);
        answer.facts.extend(ends);
        Ok(answer)
    }

    pub(crate) fn finish(mut self, output: &AlertOutput, kind: DatasetKind) -> Result<Answer> {
        let total = self.summary.total();
        self.tally.count("hits", total);
        event_fields::warn(&mut self.tally);
        let mut answer = if output.by.is_empty() {
            let columns = output.shown.iter().map(|&slot| output.held[slot].clone()).collect();
            let (slots, rows) = (output.shown.clone(), self.rows.finish());
            Answer { total, columns, slots, rows, ..Answer::default() }
        } else {
            let columns = output.by.iter().map(|(_, column)| column.clone());
            let columns = columns.chain([Column::new("count", Integer)]).collect();
            let rows = match &output.by[..] {
                [(by, _)] => by.rows(self.counts),
                _ => combinations(self.counts)?,
            };
            let mut answer = Answer { counted: true, ..Answer::table(columns, rows) };
            answer.rows.limit = output.limit;
            answer
        };
        answer.sections.push(self.summary.into_rules());
        Ok(self.tally.finish(Answer { kind, ..answer }))
    }
}

/// The commonest first.
fn combinations(counts: Counts) -> Result<Vec<Row>> {
    let mut rows = Vec::new();
    for (key, count) in counts.into_pairs() {
        if let Value::Bytes(key) = key {
            rows.push((Reverse(count), codec::decode::<Row>(&key)?));
        }
    }
    rows.sort_unstable();
    Ok(rows.into_iter().map(|(count, key)| [key, vec![count.0.into()]].concat()).collect())
}
