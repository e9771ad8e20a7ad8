//! The alerts of a turn, set against those that are stored.

use std::collections::{BTreeMap, HashMap};

use arrow_array::RecordBatch;
use crisol_ingest::compaction;
use crisol_messages::{DatasetKind, Result, Row, Value};
use crisol_store::{ADDED_AT, Manifest, SegmentInfo, columns};
use jiff::Timestamp;

use super::unpublished::Unpublished;
use crate::alerts::{AlertCollector, COLUMNS, ID, RULE_ID, SOURCE, event_of};
use crate::checker::Checker;
use crate::copies::Fullness;
use crate::segments::SEGMENT_ALERTS;
use crate::{duplicates, segments};

pub(super) struct NewAlerts<'a> {
    checker: &'a Checker,
    now: Timestamp,
    waiting: Vec<Row>,
    staged: Vec<SegmentInfo>,
    /// By the file of a stored segment, its alerts that have come again with a fuller event.
    replaced: BTreeMap<String, Vec<u32>>,
    /// The alerts that were not stored before.
    pub(super) collector: AlertCollector,
    pub(super) by_file: BTreeMap<Value, u64>,
    /// `None` without a cluster.
    pub(super) unpublished: Option<Unpublished<'a>>,
}

fn batch_of(alerts: &[Row]) -> Result<RecordBatch> {
    columns::batch(&segments::alerts_schema(&COLUMNS), &COLUMNS, alerts)
}

impl<'a> NewAlerts<'a> {
    pub(super) fn new(
        checker: &'a Checker,
        collector: AlertCollector,
        unpublished: Option<Unpublished<'a>>,
        now: Timestamp,
    ) -> Self {
        Self {
            checker,
            now,
            waiting: Vec::new(),
            staged: Vec::new(),
            replaced: BTreeMap::new(),
            collector,
            by_file: BTreeMap::new(),
            unpublished,
        }
    }

    pub(super) fn add(&mut self, alert: Row) -> Result<()> {
        self.waiting.push(alert);
        if self.waiting.len() < SEGMENT_ALERTS { Ok(()) } else { self.stage() }
    }

    /// The dataset's next manifest, with the new alerts, and small segments merged.
    pub(super) fn finish(&mut self) -> Result<Manifest> {
        const KIND: DatasetKind = DatasetKind::Alerts;
        self.stage()?;
        let context = &self.checker.context;
        let mut coming = std::mem::take(&mut self.staged);
        let mut leaving = Vec::new();
        let mut untouched = Vec::new();
        for segment in context.dataset()?.segments() {
            match self.replaced.get(&segment.file) {
                Some(rows) => {
                    coming.extend(segments::without(context, KIND, segment, rows)?);
                    leaving.push(segment.clone());
                }
                None => untouched.push(segment),
            }
        }
        for small in compaction::merges(untouched.into_iter(), false) {
            let small = Vec::from_iter(small.into_iter().cloned());
            coming.extend(segments::merge(context, KIND, &small)?);
            leaving.extend(small);
        }
        let mut manifest = segments::manifest(context, KIND, &leaving, coming)?;
        if !self.by_file.is_empty() {
            manifest.add_rows_of(self.now);
        }
        Ok(manifest)
    }

    fn stage(&mut self) -> Result<()> {
        let Checker { context, output, .. } = self.checker;
        let mut alerts = std::mem::take(&mut self.waiting);
        alerts.sort_by(|a, b| a[ID].cmp(&b[ID]));
        alerts.dedup_by(|a, b| a[ID] == b[ID]);
        let is_new = self.are_new(&alerts)?;
        let (mut new, mut known) = (Vec::new(), Vec::new());
        for (alert, is_new) in alerts.into_iter().zip(is_new) {
            if is_new { new.push(alert) } else { known.push(alert) }
        }
        new.iter_mut().for_each(|alert| set_added_at(alert, self.now.into()));
        let fuller = self.fuller(known)?;
        for alerts in [&new, &fuller] {
            self.staged.extend(segments::stage(context, &batch_of(alerts)?)?);
        }
        if let Some(unpublished) = &mut self.unpublished {
            unpublished.stage(&new)?;
        }
        for alert in &mut new {
            *self.by_file.entry(alert[SOURCE].clone()).or_default() += 1;
            alert.truncate(SOURCE + 1);
        }
        self.collector.add(output, new.into_iter().map(Ok), context.blobs.as_ref())
    }

    /// For each of some alerts in order, whether it is stored under neither its id nor a former one.
    fn are_new(&self, alerts: &[Row]) -> Result<Vec<bool>> {
        let dataset = self.checker.context.dataset()?;
        let stored = [dataset.segments(), &self.staged].concat();
        let ids = Vec::from_iter(alerts.iter().map(|it| it[ID].as_text().unwrap_or_default()));
        let mut is_new = segments::are_new(&ids, dataset, &stored)?;

        let labels = self.checker.rules().labels();
        let of_rule: HashMap<&str, &String> =
            labels.filter_map(|label| Some((&*label.id, label.former_id.as_ref()?))).collect();
        let mut former = Vec::from_iter(alerts.iter().enumerate().filter_map(|(place, alert)| {
            let rule = of_rule.get(alert[RULE_ID].as_text()?)?;
            Some((format!("{}/{rule}", event_of(alert)), place))
        }));
        former.sort_unstable();
        let ids = Vec::from_iter(former.iter().map(|(id, _)| id.as_str()));
        for ((_, place), was_new) in former.iter().zip(segments::are_new(&ids, dataset, &stored)?) {
            is_new[*place] &= was_new;
        }
        Ok(is_new)
    }

    /// Of some stored alerts in order, those that have come with a fuller event. They keep the time
    /// at which they were added, since they are no news.
    fn fuller(&mut self, mut known: Vec<Row>) -> Result<Vec<Row>> {
        let dataset = self.checker.context.dataset()?;
        let batch = batch_of(&known)?;
        let ids = segments::ids(&batch)?;
        let mut fuller = Vec::new();
        for info in dataset.segments().iter().filter(|it| segments::may_share_seconds(&ids, it)) {
            let segment = dataset.open_segment(info)?;
            let own = |rows: &[u32]| Fullness::of(&batch, rows.iter().map(|&row| row as usize));
            let mut pairs = duplicates::shared(&ids, own, &segment)?;
            pairs.retain(|pair| pair.own > pair.rival);
            if pairs.is_empty() {
                continue;
            }
            let rows = Vec::from_iter(pairs.iter().map(|pair| pair.rival_row));
            let times = segment.read(&[ADDED_AT], Some(&rows))?;
            for (place, pair) in pairs.iter().enumerate() {
                let mut alert = std::mem::take(&mut known[pair.own_row]);
                set_added_at(&mut alert, columns::value(columns::named(&times, ADDED_AT)?, place));
                fuller.push(alert);
            }
            self.replaced.entry(info.file.clone()).or_default().extend(rows);
        }
        fuller.sort_by(|a, b| a[ID].cmp(&b[ID]));
        Ok(fuller)
    }
}

fn set_added_at(alert: &mut [Value], at: Value) {
    if let Some(place) = COLUMNS.iter().position(|column| column.name == ADDED_AT) {
        alert[place] = at;
    }
}
