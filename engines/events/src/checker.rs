//! What `detect` and `watch` share: a worker's way from events to alerts.

use std::collections::{BTreeMap, BTreeSet};

use crisol_core::inputs::FileBatch;
use crisol_core::survey::{Table, scope};
use crisol_core::{Context, Stop};
use crisol_fusion::{RowReader, SortedRows, Tally};
use crisol_messages::events::{Level, RuleFile, Rules};
use crisol_messages::{BlobId, Result, Row, Scope, Warning, codec};
use serde::{Deserialize, Serialize};

use crate::alerts::{self, Counted, ID, Outlet, Shape};
use crate::matcher::Matcher;
use crate::read::{self, Lots};
use crate::rules::{self, RuleSet};

/// A round's step rides with its every message, so the rules go as a blob.
pub(crate) fn share_rules(rules: &Rules, context: &Context) -> Result<BlobId> {
    context.blobs.put(&codec::encode(&rules::into_files(rules.clone())?)?)
}

pub(crate) struct Checker {
    pub(crate) context: Context,
    pub(crate) shape: Shape,
    pub(crate) scope: Scope,
    matcher: Matcher,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Checked {
    /// The alerts of stored events.
    pub(crate) outlet: Outlet,
    /// Those of events in files, where an event can come twice.
    unsifted: SortedRows,
    /// The events that each correlation counts, in the order that it must.
    counted: BTreeMap<usize, SortedRows>,
    pub(crate) events_by_file: BTreeMap<String, u64>,
}

/// In order, and each once.
pub(crate) type Sifted<'a, T> = Box<dyn Iterator<Item = Result<T>> + 'a>;

impl Checker {
    pub(crate) fn new(
        context: Context,
        rules: BlobId,
        level: Level,
        paired: &[String],
        shape: Shape,
        scope: Scope,
    ) -> Result<Self> {
        let files: Vec<RuleFile> = codec::decode(&context.blobs.get(rules)?)?;
        Ok(Self {
            matcher: Matcher::new(RuleSet::new(&files, level, paired)?),
            context,
            shape,
            scope,
        })
    }

    pub(crate) fn rules(&self) -> &RuleSet {
        &self.matcher.rules
    }

    pub(crate) fn empty(&self) -> Checked {
        let (counted, events_by_file) = Default::default();
        Checked {
            outlet: Outlet::new(&self.shape),
            unsifted: SortedRows::new(None),
            counted,
            events_by_file,
        }
    }

    pub(crate) fn check_files(&self, files: &FileBatch, stop: &Stop) -> Result<Checked> {
        let (mut checked, mut tally) = (self.empty(), Tally::default());
        let visit = &mut |batch| self.check(&Table::Read(batch), &mut checked, stop);
        checked.events_by_file =
            read::read_files(files, self.context.blobs.as_ref(), Lots::CHECKED, &mut tally, visit)?;
        checked.outlet.tally.fuse(tally);
        Ok(checked)
    }

    pub(crate) fn check(&self, table: &Table, checked: &mut Checked, stop: &Stop) -> Result<()> {
        stop.check()?;
        let (rows, blobs) = (scope::rows_within(&self.scope, table)?, self.context.blobs.as_ref());
        checked.outlet.tally.searched += rows.count_ones(..) as u64;
        let hits = self.matcher.check(table, &rows, &mut checked.outlet.tally)?;
        let by_event = || hits.chunk_by(|a, b| a.row == b.row);
        let events = table
            .rows(&self.shape.event_names(), &Vec::from_iter(by_event().map(|hits| hits[0].row)))?;
        let mut missing = BTreeSet::new();
        for (hits, event) in by_event().zip(events) {
            for hit in hits {
                let detection = &self.rules().detections[hit.detection];
                let alert = || alerts::row(&event, &detection.label, None);
                match table {
                    _ if !detection.alerts => {}
                    Table::Stored(_) => checked.outlet.add(&self.shape, alert(), blobs)?,
                    Table::Read(_) => checked.unsifted.push(alert(), blobs)?,
                }
                for (feed, values) in detection.feeds.iter().zip(&hit.fed) {
                    let rule = &self.rules().correlations[feed.correlation];
                    if let Some(place) = values.iter().position(Option::is_none) {
                        let field = feed.group_by.iter().chain(&feed.counted).nth(place);
                        missing.extend(field.map(|field| (feed.correlation, field)));
                    }
                    if let Some(counted) =
                        Counted::new(rule, values, |group| alerts::row(&event, &rule.label, group))
                    {
                        let rows = checked
                            .counted
                            .entry(feed.correlation)
                            .or_insert_with(|| SortedRows::new(None));
                        rows.push(counted.into_row(), blobs)?;
                    }
                }
            }
        }
        for (correlation, field) in missing {
            let title = &self.rules().correlations[correlation].label.title;
            let message =
                format!("`{title}` met events with no value for `{field}`: check its spelling");
            checked.outlet.tally.warnings.insert(Warning::new("field_missing", message));
        }
        Ok(())
    }

    pub(crate) fn fuse(&self, left: &mut Checked, right: Checked) -> Result<()> {
        let blobs = self.context.blobs.as_ref();
        for (file, events) in right.events_by_file {
            *left.events_by_file.entry(file).or_default() += events;
        }
        for (rule, rows) in right.counted {
            left.counted.entry(rule).or_insert_with(|| SortedRows::new(None)).fuse(rows, blobs)?;
        }
        left.unsifted.fuse(right.unsifted, blobs)?;
        left.outlet.fuse(right.outlet, blobs)
    }

    /// Adds what is to be said of the job as a whole, and gives the alerts of events in files.
    pub(crate) fn conclude(&self, whole: &mut Checked, opening: &Tally) -> Sifted<'_, Row> {
        let tally = &mut whole.outlet.tally;
        tally.fuse(opening.clone());
        tally.fuse(self.rules().tally.clone());
        if let unnamed @ 1.. = tally.counter("events_without_channel") {
            let message = format!(
                "{unnamed} event(s) name no channel, so no rule for one log was tried on them; \
                 --channel names it when their files are read"
            );
            tally.warnings.insert(Warning::new("channel_unknown", message));
        }
        self.sift(std::mem::replace(&mut whole.unsifted, SortedRows::new(None)))
    }

    pub(crate) fn take_counted(
        &self,
        whole: &mut Checked,
        correlation: usize,
    ) -> Sifted<'_, Counted> {
        let rows = whole.counted.remove(&correlation).unwrap_or(SortedRows::new(None));
        Box::new(self.sift(rows).map(|row| Counted::from_row(row?)))
    }

    fn sift(&self, rows: SortedRows) -> Sifted<'_, Row> {
        let mut last = None;
        let is_new = move |row: &Result<Row>| {
            row.as_ref()
                .map_or(true, |row| last.replace(row[ID].clone()).as_ref() != Some(&row[ID]))
        };
        Box::new(RowReader::new(rows.finish(), self.context.blobs.as_ref()).filter(is_new))
    }
}
