//! What `detect` and `watch` share: a worker's way from events to alerts.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::hash::Hash;
use std::mem::take;

use crisol_core::{Context, Stop};
use crisol_fusion::{RowReader, SortedRows, Tally};
use crisol_inputs::FileBatch;
use crisol_messages::{BlobId, Result, Row, Scope, Value, Warning, codec};
use crisol_survey::{Table, scope};
use serde::{Deserialize, Serialize};

use crate::alerts::{self, AlertCollector, AlertOutput, Counted, ID, SOURCE, TIME};
use crate::copies::{self, Fullest};
use crate::level::Level;
use crate::matcher::{Coverage, Hit, Matcher};
use crate::read::{self, Batching};
use crate::request::{RuleFile, Rules};
use crate::rules::{self, Alerts, Pairing, RuleSet};

const WAITING_ALERTS_MAX: usize = 2048;

/// A round's step rides with its every message, so the rules go as a blob.
pub(crate) fn share_rules(rules: &Rules, context: &Context) -> Result<BlobId> {
    context.blobs.put(&codec::encode(&rules::into_files(rules.clone())?)?)
}

pub(crate) struct Checker {
    pub(crate) context: Context,
    pub(crate) output: AlertOutput,
    pub(crate) scope: Scope,
    matcher: Matcher,
    /// Some files may have fuller copies of the events of others, and only the fullest is to count.
    compares_copies: bool,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Checked {
    /// The alerts of stored events.
    pub(crate) collector: AlertCollector,
    /// Those of events in files or in several datasets, where an event can come twice.
    with_copies: SortedRows,
    /// The events that each correlation counts, in the order that it must.
    counted: BTreeMap<usize, SortedRows>,
    copies: SortedRows,
    pub(crate) events_by_file: BTreeMap<String, u64>,
    pub(crate) coverage: Coverage,
}

/// All that the workers found, to be read in order, with each event once.
pub(crate) struct Findings<'a> {
    context: &'a Context,
    with_copies: SortedRows,
    counted: BTreeMap<usize, SortedRows>,
    fullest: Fullest,
}

impl Checker {
    /// Only a watch has a `pairing`.
    pub(crate) fn new(
        context: Context,
        rules: BlobId,
        level: Level,
        pairing: Option<Pairing>,
        output: AlertOutput,
        scope: Scope,
        compares_copies: bool,
    ) -> Result<Self> {
        let files: Vec<RuleFile> = codec::decode(&context.blobs.get(rules)?)?;
        let is_watching = pairing.is_some();
        let rules = RuleSet::new(&files, level, &pairing.unwrap_or_default())?;
        Ok(Self {
            matcher: Matcher::new(rules, is_watching),
            context,
            output,
            scope,
            compares_copies,
        })
    }

    pub(crate) fn rules(&self) -> &RuleSet {
        &self.matcher.rules
    }

    pub(crate) fn empty(&self) -> Checked {
        Checked { collector: AlertCollector::new(&self.output), ..Checked::default() }
    }

    pub(crate) fn check_files(&self, files: &FileBatch, stop: &Stop) -> Result<Checked> {
        let (mut checked, mut tally) = (self.empty(), Tally::default());
        let visit = &mut |batch| self.check(&Table::Read(batch), &mut checked, stop);
        checked.events_by_file = read::read_files(
            files,
            self.context.blobs.as_ref(),
            Batching::CHECKED,
            &mut tally,
            visit,
        )?;
        checked.collector.tally.fuse(tally);
        Ok(checked)
    }

    pub(crate) fn check(&self, table: &Table, checked: &mut Checked, stop: &Stop) -> Result<()> {
        stop.check()?;
        let (rows, blobs) = (scope::rows_within(&self.scope, table)?, self.context.blobs.as_ref());
        checked.collector.tally.searched += rows.count_ones(..) as u64;
        if let (Table::Read(batch), true) = (table, self.compares_copies) {
            copies::note(batch, &mut checked.copies, blobs)?;
        }
        let Checked { collector, coverage, .. } = checked;
        let hits = self.matcher.check(table, &rows, &mut collector.tally, coverage)?;
        let by_event = || hits.chunk_by(|a, b| a.row == b.row);
        let events = table.rows(
            &self.output.event_names(),
            &Vec::from_iter(by_event().map(|hits| hits[0].row)),
        )?;
        let mut missing = BTreeSet::new();
        // One dataset has each event once.
        let has_copies = self.context.datasets.len() > 1 || matches!(table, Table::Read(_));
        let mut alerts = Vec::new();
        for (hits, event) in by_event().zip(events) {
            for hit in hits {
                let detection = &self.rules().detections[hit.detection];
                let is_counted = self.feed(hit, &event, checked, &mut missing)?;
                let is_alert = match detection.alerts {
                    Alerts::Always => true,
                    Alerts::IfUncounted => !is_counted,
                    Alerts::Never => false,
                };
                let alert = || alerts::row(&event, &detection.label, &hit.matched, None);
                match (is_alert, has_copies) {
                    (false, _) => {}
                    (true, true) => checked.with_copies.push(alert(), blobs)?,
                    (true, false) => alerts.push(Ok(alert())),
                }
            }
            if alerts.len() >= WAITING_ALERTS_MAX {
                checked.collector.add(&self.output, take(&mut alerts), blobs)?;
            }
        }
        checked.collector.add(&self.output, alerts, blobs)?;
        for (correlation, field) in missing {
            let title = &self.rules().correlations[correlation].label.title;
            let message = format!(
                "`{title}` cannot count events that have no field `{field}`, so the rules that \
                 matched them give their own alerts: check its spelling"
            );
            checked.collector.tally.warnings.insert(Warning::new("field_missing", message));
        }
        Ok(())
    }

    /// Hands an event to its detection's correlations. False if it lacks a field that one needs.
    fn feed<'a>(
        &'a self,
        hit: &Hit,
        event: &[Value],
        checked: &mut Checked,
        missing: &mut BTreeSet<(usize, &'a String)>,
    ) -> Result<bool> {
        let mut is_counted = true;
        for (feed, values) in self.rules().detections[hit.detection].feeds.iter().zip(&hit.fed) {
            let Some(present) = values.iter().map(Option::as_deref).collect::<Option<Vec<_>>>()
            else {
                let fields = feed.group_by.iter().chain(&feed.counted).zip(values);
                let absent = fields.filter(|(_, value)| value.is_none());
                missing.extend(absent.map(|(field, _)| (feed.correlation, field)));
                is_counted = false;
                continue;
            };
            let rule = &self.rules().correlations[feed.correlation];
            let alert = |group| alerts::row(event, &rule.label, &hit.matched, group);
            if let Some(counted) = Counted::new(rule, feed, &present, alert) {
                let rows = checked.counted.entry(feed.correlation).or_default();
                rows.push(counted.into_row(), self.context.blobs.as_ref())?;
            }
        }
        Ok(is_counted)
    }

    pub(crate) fn fuse(&self, left: &mut Checked, right: Checked) -> Result<()> {
        let blobs = self.context.blobs.as_ref();
        for (file, events) in right.events_by_file {
            *left.events_by_file.entry(file).or_default() += events;
        }
        for (rule, rows) in right.counted {
            left.counted.entry(rule).or_default().fuse(rows, blobs)?;
        }
        left.with_copies.fuse(right.with_copies, blobs)?;
        left.copies.fuse(right.copies, blobs)?;
        left.coverage.fuse(right.coverage);
        left.collector.fuse(right.collector, blobs)
    }

    /// Adds what is to be said of the job as a whole.
    pub(crate) fn conclude(&self, whole: &mut Checked, opening: &Tally) -> Result<Findings<'_>> {
        let tally = &mut whole.collector.tally;
        tally.fuse(opening.clone());
        tally.fuse(self.rules().tally.clone());
        if let unnamed @ 1.. = tally.counter("events_without_channel") {
            let message = format!(
                "{unnamed} event(s) name no channel, so no rule for one log was tried on them; \
                 --channel names it when their files are read"
            );
            tally.warnings.insert(Warning::new("channel_unknown", message));
        }
        Ok(Findings {
            context: &self.context,
            with_copies: take(&mut whole.with_copies),
            counted: take(&mut whole.counted),
            fullest: Fullest::among(take(&mut whole.copies), self.context.blobs.as_ref())?,
        })
    }
}

impl Findings<'_> {
    /// The alerts of events in files.
    pub(crate) fn take_alerts(&mut self) -> impl Iterator<Item = Result<Row>> {
        let rows = take(&mut self.with_copies);
        self.without_copies(rows, |alert| alert[ID].clone())
    }

    pub(crate) fn take_counted(
        &mut self,
        correlation: usize,
    ) -> impl Iterator<Item = Result<Counted>> {
        let rows = self.counted.remove(&correlation).unwrap_or_default();
        let with_part = |row: &Row| (row[ID].clone(), row.last().cloned());
        self.without_copies(rows, with_part).map(|row| Counted::from_row(row?))
    }

    /// Copies of an event are in the same second, but other events can stand between them.
    fn without_copies<K: Eq + Hash>(
        &self,
        rows: SortedRows,
        identity: fn(&Row) -> K,
    ) -> impl Iterator<Item = Result<Row>> {
        let mut second = None;
        let mut seen = HashSet::new();
        RowReader::new(rows.finish(), self.context.blobs.as_ref()).filter(move |row| {
            let Ok(row) = row else { return true };
            let now =
                row[TIME].as_instant().map(|time| time.as_microsecond().div_euclid(1_000_000));
            if std::mem::replace(&mut second, now) != now {
                seen = HashSet::new();
            }
            self.fullest.is_in(alerts::event_of(row), &row[SOURCE]) && seen.insert(identity(row))
        })
    }
}
