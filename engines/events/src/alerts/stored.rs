//! `alerts`: what a watch has stored.

use arrow_array::RecordBatch;
use crisol_core::{Analysis, Claim, Context, Engine, Registry, Round, Stop, segment_units};
use crisol_fusion::{Blobs, Tally};
use crisol_inputs::{FileBatch, Reader};
use crisol_messages::codec::AsJson;
use crisol_messages::work::{Outcome, Plan};
use crisol_messages::{Column, DatasetKind, Endpoint, Error, Payload, Question, Result};
use crisol_store::{Intent, Segment, SegmentInfo};
use crisol_survey::scope::Overlap;
use crisol_survey::{Table, scope};
use jiff::Timestamp;

use super::summary::level_of;
use super::{AlertCollector, AlertOutput, COLUMNS, LEVEL};
use crate::event::VERSION;
use crate::read::EventReader;
use crate::request::Alerts;
use crate::watch::record;

/// Names the columns. Alerts come from no file.
pub struct AlertReader;

impl Reader for AlertReader {
    fn kind(&self) -> DatasetKind {
        DatasetKind::Alerts
    }

    fn version(&self) -> u32 {
        VERSION
    }

    fn columns(&self) -> Vec<Column> {
        COLUMNS.clone()
    }

    fn whereabouts(&self) -> &'static [&'static str] {
        &["time", "level", "rule", "author", "computer", "record_id"]
    }

    fn extensions(&self) -> &'static [&'static str] {
        &[]
    }

    fn recognises(&self, _: &crisol_inputs::InputFile, _: &str) -> bool {
        false
    }

    fn read(
        &self,
        _: &FileBatch,
        _: &dyn Blobs,
        _: &mut Tally,
        _: &mut dyn FnMut(RecordBatch) -> Result<()>,
    ) -> Result<()> {
        Err(Error::internal("alerts are not read from files"))
    }

    fn derive_again(&self, segment: &Segment) -> Result<RecordBatch> {
        EventReader.derive_again(segment)
    }
}

pub struct AlertsEngine;

impl Engine for AlertsEngine {
    fn name(&self) -> &'static str {
        "alerts"
    }

    fn endpoints(&self) -> Vec<Endpoint> {
        vec![Endpoint::of::<Alerts>()]
    }

    fn claim(&self, question: &Question) -> Option<Claim> {
        let alerts = question.get::<Alerts>()?;
        Some(vec![(alerts.dataset.clone(), Intent::Use)])
    }

    fn serves(&self, kind: DatasetKind) -> bool {
        kind == DatasetKind::Alerts
    }

    fn unknown_dataset_hint(&self) -> Option<&'static str> {
        Some("`crisol watch` makes it")
    }

    fn cache_key(&self, question: &Question, registry: &Registry) -> Option<Vec<u8>> {
        let alerts = question.get::<Alerts>()?;
        serde_json::to_vec(alerts).ok().filter(|_| alerts.listing.is_repeatable(registry))
    }

    fn plan(&self, question: &Question, context: &Context) -> Result<Plan> {
        let alerts = question.claimed::<Alerts>()?;
        let units = if alerts.files {
            Vec::new()
        } else {
            segment_units(context.dataset()?, |segment| segment)
        };
        Ok(Plan {
            step: Payload::new((AsJson(alerts.clone()), Timestamp::now())),
            units,
            activity: "reading".to_owned(),
        })
    }

    fn prepare(&self, step: Payload, context: Context) -> Result<Box<dyn Round>> {
        let (AsJson::<Alerts>(question), now) = step.take()?;
        scope::check(&question.scope, &context)?;
        let output = AlertOutput::new(&question.listing, &context.registry, now)?;
        Ok(Box::new(Listing { output, question, context }))
    }
}

struct Listing {
    context: Context,
    question: Alerts,
    output: AlertOutput,
}

impl Analysis for Listing {
    type Work = SegmentInfo;
    type Partial = AlertCollector;

    fn is_needed(&self, info: &SegmentInfo) -> bool {
        scope::overlap(&self.question.scope, &info.keys) != Overlap::None
    }

    fn scan(&self, info: SegmentInfo, _: &Stop) -> Result<AlertCollector> {
        let (segment, mut collector) = (self.context.dataset()?.open_segment(&info)?, self.empty());
        let table = Table::Stored(segment.clone());
        let rows = Vec::from_iter(
            scope::rows_within(&self.question.scope, &table)?.ones().map(|row| row as u32),
        );
        collector.tally.searched = rows.len() as u64;
        let alerts = table.rows(&Vec::from_iter(self.output.names()), &rows)?.into_iter();
        let alerts = alerts.filter(|alert| level_of(&alert[LEVEL]) >= self.question.level);
        collector.add(&self.output, alerts.map(Ok), self.context.blobs.as_ref())?;
        collector.tally.warnings.extend(segment.take_warnings());
        Ok(collector)
    }

    fn items(&self, collector: &AlertCollector) -> u64 {
        collector.tally.searched
    }

    fn empty(&self) -> AlertCollector {
        AlertCollector::new(&self.output)
    }

    fn fuse(&self, left: &mut AlertCollector, right: AlertCollector) -> Result<()> {
        left.fuse(right, self.context.blobs.as_ref())
    }

    fn finish(&self, whole: AlertCollector) -> Result<Outcome> {
        if self.question.files {
            return Ok(Outcome::Answer(Box::new(record::files(self.context.dataset()?)?)));
        }
        let mut answer = whole.summed_up(&self.output, DatasetKind::Alerts)?;
        // Whoever went on from an answer that was cut would never see the rest of it.
        if self.question.listing.limit.is_none_or(|limit| answer.total <= limit) {
            let next_since = self.context.manifest()?.after_all_added();
            answer.facts.push(("next_since".to_owned(), next_since.into()));
        }
        Ok(Outcome::Answer(Box::new(answer)))
    }
}
