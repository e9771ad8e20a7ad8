//! One turn of `crisol watch`. Its alerts and the record of its files are published in one swap, and
//! an alert that is stored already is not stored again, so a turn can be killed or repeated.

pub(crate) mod record;

use std::collections::BTreeMap;

use crisol_core::inputs::{Courier, FileBatch};
use crisol_core::{Analysis, Claim, Context, Engine, Round, Stop, columns, commit, compaction};
use crisol_fusion::Tally;
use crisol_messages::events::{Stamp, Turn, Watch};
use crisol_messages::work::{Outcome, Plan};
use crisol_messages::{
    BlobId, DatasetKind, Error, Files, Payload, Question, Result, Row, Scope, Section, Value,
};
use crisol_store::{Intent, SegmentInfo};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use self::record::Counts;
use crate::alerts::{COLUMNS, ID, Outlet, SOURCE, Shape};
use crate::checker::{Checked, Checker, share_rules};
use crate::{ingest, rules, segments};

const SEGMENT_ALERTS: usize = 20_000;

pub struct WatchEngine;

#[derive(Clone, Serialize, Deserialize)]
struct Step {
    rules: BlobId,
    turn: Turn,
    opening: Tally,
}

impl Engine for WatchEngine {
    fn name(&self) -> &'static str {
        "watch"
    }

    fn claim(&self, question: &Question) -> Option<Claim> {
        match question {
            Question::Watch(watch) => Some(vec![(watch.dataset.clone(), Intent::Create)]),
            _ => None,
        }
    }

    fn serves(&self, kind: DatasetKind) -> bool {
        kind == DatasetKind::Alerts
    }

    fn send_files(&self, question: Question, courier: &dyn Courier) -> Result<Question> {
        let Question::Watch(watch) = question else { return Ok(question) };
        let batches = ingest::batches(
            &watch.files,
            watch.turn.batch_events.get(),
            courier.cores()?,
            courier.blobs(),
        )?;
        let (rules, files) = (rules::pack(watch.rules)?, Files::Uploaded(batches.upload(courier)?));
        Ok(Question::Watch(Watch { rules, files, ..watch }))
    }

    fn plan(&self, question: &Question, context: &Context) -> Result<Plan> {
        let Question::Watch(Watch { rules, files, turn, .. }) = question else {
            return Err(Error::internal("not a watch"));
        };
        let batches =
            ingest::batches(files, turn.batch_events.get(), context.cores, context.blobs.as_ref())?;
        let (units, opening) = batches.into_units(|files| files);
        let step = Step { rules: share_rules(rules, context)?, turn: turn.clone(), opening };
        Ok(Plan { step: Payload::new(step), units, activity: "checking".to_owned() })
    }

    fn prepare(&self, step: Payload, context: Context) -> Result<Box<dyn Round>> {
        let Step { rules, turn, opening } = step.take()?;
        let checker = Checker::new(
            context,
            rules,
            turn.level,
            &turn.paired,
            Shape::whole()?,
            Scope::default(),
        )?;
        Ok(Box::new(Watching { checker, turn, opening }))
    }
}

struct Watching {
    checker: Checker,
    turn: Turn,
    opening: Tally,
}

/// The alerts of a turn that were not stored before.
struct News<'a> {
    checker: &'a Checker,
    outlet: Outlet,
    now: Timestamp,
    waiting: Vec<Row>,
    staged: Vec<SegmentInfo>,
    by_file: BTreeMap<Value, u64>,
}

impl News<'_> {
    fn add(&mut self, alert: Row) -> Result<()> {
        self.waiting.push(alert);
        if self.waiting.len() < SEGMENT_ALERTS { Ok(()) } else { self.stage() }
    }

    fn stage(&mut self) -> Result<()> {
        let (Checker { context, shape, .. }, mut alerts) =
            (self.checker, std::mem::take(&mut self.waiting));
        let added_at =
            COLUMNS.iter().position(|column| column.name == "added_at").unwrap_or_default();
        alerts.iter_mut().for_each(|alert| alert[added_at] = self.now.into());
        alerts.sort_by(|a, b| a[ID].cmp(&b[ID]));
        alerts.dedup_by(|a, b| a[ID] == b[ID]);
        let batch = columns::batch(&columns::schema(&COLUMNS, &["id", "text"]), &COLUMNS, &alerts)?;
        let dataset = context.dataset()?;
        let is_new =
            segments::are_new(&batch, dataset, &[dataset.segments(), &self.staged].concat())?;
        self.staged.extend(segments::stage(context, &segments::filter(&batch, &is_new)?)?);
        for (mut alert, _) in alerts.into_iter().zip(is_new.values()).filter(|(_, is_new)| *is_new)
        {
            *self.by_file.entry(alert[SOURCE].clone()).or_default() += 1;
            alert.truncate(SOURCE + 1);
            self.outlet.add(shape, alert, context.blobs.as_ref())?;
        }
        Ok(())
    }
}

impl Analysis for Watching {
    type Work = FileBatch;
    type Partial = Checked;

    fn scan(&self, files: FileBatch, stop: &Stop) -> Result<Checked> {
        self.checker.check_files(&files, stop)
    }

    fn items(&self, checked: &Checked) -> u64 {
        checked.outlet.tally.searched
    }

    fn empty(&self) -> Checked {
        self.checker.empty()
    }

    fn fuse(&self, left: &mut Checked, right: Checked) -> Result<()> {
        self.checker.fuse(left, right)
    }

    fn finish(&self, mut whole: Checked) -> Result<Outcome> {
        let checker @ Checker { context, shape, .. } = &self.checker;
        let (dataset, (waiting, staged, by_file)) = (context.dataset()?, Default::default());
        let mut alerts = checker.conclude(&mut whole, &self.opening);
        let outlet = std::mem::replace(&mut whole.outlet, Outlet::new(shape));
        let mut news = News { checker, outlet, now: Timestamp::now(), waiting, staged, by_file };
        alerts.try_for_each(|alert| news.add(alert?))?;
        let mut counts = Counts::read(dataset)?;
        for (place, rule) in checker.rules().correlations.iter().enumerate() {
            let alerts = counts.add(rule, checker.take_counted(&mut whole, place))?;
            alerts.into_iter().try_for_each(|alert| news.add(alert))?;
        }
        news.stage()?;

        let News { outlet, now, mut staged, by_file, .. } = news;
        let is_refused =
            |file: &str| outlet.tally.refused.iter().any(|refusal| refusal.source == file);
        let row = |Stamp { file, bytes, modified }: &Stamp| {
            let events = *whole.events_by_file.get(file).filter(|_| !is_refused(file))?;
            let alerts = by_file.get(&file.as_str().into()).copied().unwrap_or(0);
            Some(vec![
                file.as_str().into(),
                (*bytes).into(),
                (*modified).into(),
                events.into(),
                alerts.into(),
                now.into(),
            ])
        };
        let files = Vec::from_iter(self.turn.stamps.iter().filter_map(row));

        let mut leaving = Vec::new();
        for small in compaction::merges(dataset.segments().iter(), false) {
            let small = Vec::from_iter(small.into_iter().cloned());
            staged.extend(segments::merge(context, DatasetKind::Alerts, &small)?);
            leaving.extend(small);
        }
        let mut manifest = segments::manifest(context, DatasetKind::Alerts, &leaving, staged)?;
        counts.stage(dataset, &mut manifest)?;
        if !files.is_empty() || !self.turn.gone.is_empty() {
            record::stage_files(dataset, &mut manifest, &files, &self.turn.gone)?;
        }
        let mut answer = outlet.finish(shape, DatasetKind::Events);
        answer.stats.counters.insert("alerts_stored".to_owned(), answer.total);
        answer.sections.push(Section {
            name: "files".to_owned(),
            columns: record::file_columns(),
            rows: files,
        });
        if dataset.manifest() == Some(&manifest) {
            return Ok(Outcome::Answer(Box::new(answer)));
        }
        Ok(commit::of(dataset, &manifest, answer)?.into())
    }
}
