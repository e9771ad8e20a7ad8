//! One turn of `crisol watch`. Its alerts and the record of its files are committed in one swap, and
//! an alert that is stored already is not stored again, so a turn can be killed or repeated.

mod counts;
mod new_alerts;
pub(crate) mod record;
mod unpublished;

use crisol_core::{Analysis, Claim, Context, Engine, Round, Stop};
use crisol_fusion::Tally;
use crisol_ingest::{Files, commit};
use crisol_inputs::{FileBatch, Uploader};
use crisol_messages::work::{Outcome, Plan};
use crisol_messages::{
    BlobId, Column, ColumnType, DatasetKind, Endpoint, Payload, Question, Result, Scope, Section,
    Value,
};
use crisol_store::{Intent, Manifest};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use self::counts::Counts;
use self::new_alerts::NewAlerts;
use self::unpublished::Unpublished;
use crate::alerts::{AlertCollector, AlertOutput, InnerAlerts};
use crate::checker::{Checked, Checker, share_rules};
use crate::request::{Rules, Stamp, Turn, Watch};
use crate::rules::Pairing;
use crate::{copies, ingest, rules};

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

    fn endpoints(&self) -> Vec<Endpoint> {
        vec![Endpoint::without_command::<Watch>()]
    }

    fn claim(&self, question: &Question) -> Option<Claim> {
        Some(vec![(question.get::<Watch>()?.dataset.clone(), Intent::Create)])
    }

    fn serves(&self, kind: DatasetKind) -> bool {
        kind == DatasetKind::Alerts
    }

    fn send_files(&self, question: Question, uploader: &dyn Uploader) -> Result<Question> {
        let Some(watch) = question.get::<Watch>().cloned() else { return Ok(question) };
        let batches = ingest::batches(
            &watch.files,
            watch.turn.batch_events.get(),
            uploader.cores()?,
            uploader.blobs(),
        )?;
        let rules = Rules::Packed(rules::pack(watch.rules)?);
        let files = Files::Uploaded(batches.upload(uploader)?);
        Ok(Watch { rules, files, ..watch }.into())
    }

    fn plan(&self, question: &Question, context: &Context) -> Result<Plan> {
        let Watch { rules, files, turn, .. } = question.claimed()?;
        let batches =
            ingest::batches(files, turn.batch_events.get(), context.cores, context.blobs.as_ref())?;
        let (units, opening) = batches.into_units(|files| files);
        let step = Step { rules: share_rules(rules, context)?, turn: turn.clone(), opening };
        Ok(Plan { step: Payload::new(step), units, activity: "checking".to_owned() })
    }

    fn prepare(&self, step: Payload, context: Context) -> Result<Box<dyn Round>> {
        let Step { rules, turn, opening } = step.take()?;
        let logs = Vec::from_iter(turn.stamps.iter().map(|stamp| stamp.file.as_str()));
        let compares_copies = copies::may_differ(logs.iter());
        let checker = Checker::new(
            context,
            rules,
            turn.level,
            Some(Pairing { narrowed: &turn.paired, logs }),
            AlertOutput::whole()?,
            Scope::default(),
            compares_copies,
        )?;
        Ok(Box::new(Watching { checker, turn, opening }))
    }
}

struct Watching {
    checker: Checker,
    turn: Turn,
    opening: Tally,
}

impl Analysis for Watching {
    type Work = FileBatch;
    type Partial = Checked;

    fn scan(&self, files: FileBatch, stop: &Stop) -> Result<Checked> {
        self.checker.check_files(&files, stop)
    }

    fn items(&self, checked: &Checked) -> u64 {
        checked.collector.tally.searched
    }

    fn empty(&self) -> Checked {
        self.checker.empty()
    }

    fn fuse(&self, left: &mut Checked, right: Checked) -> Result<()> {
        self.checker.fuse(left, right)
    }

    fn finish(&self, mut whole: Checked) -> Result<Outcome> {
        let checker @ Checker { context, output, .. } = &self.checker;
        let dataset = context.dataset()?;
        let mut findings = checker.conclude(&mut whole, &self.opening)?;
        let collector = std::mem::replace(&mut whole.collector, AlertCollector::new(output));
        // Even if a clock has gone back, since listeners may have been told to go on from there.
        let earliest = dataset.manifest().map(Manifest::after_all_added).unwrap_or_default();
        let now = Timestamp::now().max(earliest);
        let unpublished =
            self.turn.publish.then(|| Unpublished::new(dataset, output, now)).transpose()?;
        let mut new_alerts = NewAlerts::new(checker, collector, unpublished, now);
        findings.take_alerts().try_for_each(|alert| new_alerts.add(alert?))?;
        let mut counts = Counts::read(dataset)?;
        let mut inner = InnerAlerts::default();
        for (place, rule) in checker.rules().correlations.iter().enumerate() {
            for alert in counts.add(rule, findings.take_counted(place), &inner)? {
                inner.note(rule, &alert);
                if rule.alerts {
                    new_alerts.add(alert)?;
                }
            }
        }
        let mut manifest = new_alerts.finish()?;

        let NewAlerts { mut collector, by_file, unpublished, .. } = new_alerts;
        whole.coverage.explain(&mut collector);
        let is_refused =
            |file: &str| collector.tally.refused.iter().any(|refusal| refusal.source == file);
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
        let mut files = Vec::from_iter(self.turn.stamps.iter().filter_map(row));

        counts.stage(dataset, &mut manifest)?;
        if !files.is_empty() || !self.turn.gone.is_empty() {
            record::stage_files(dataset, &mut manifest, &files, &self.turn.gone)?;
        }
        let mut answer = collector.finish(output, DatasetKind::Events)?;
        answer.facts.extend(unpublished.and_then(|lists| lists.finish(&mut manifest)));
        answer.stats.counters.insert("alerts_stored".to_owned(), answer.total);
        let mut columns = record::file_columns();
        columns.push(Column::new("has_rules", ColumnType::Boolean));
        for file in &mut files {
            file.push(Value::Boolean(whole.coverage.has_rule_for(&file[0].to_string())));
        }
        answer.sections.push(Section { name: "files".to_owned(), columns, rows: files });
        if dataset.manifest() == Some(&manifest) {
            return Ok(Outcome::Answer(Box::new(answer)));
        }
        Ok(commit::of(dataset, &manifest, answer)?.into())
    }
}
