//! `cluster-rows`, up to the rewrite: a round that samples the table, and the rounds of training.

use std::collections::BTreeMap;

use arrow_array::cast::AsArray;
use arrow_array::types::Int64Type;
use crisol_core::learning::{Autoencoder, Examples};
use crisol_core::{Analysis, Context, Stop, segment_units};
use crisol_fusion::Parcel;
use crisol_messages::schedule::Profile;
use crisol_messages::work::{Outcome, Plan, Unit};
use crisol_messages::{Error, ErrorCode, Payload, Result, Row, Warning};
use crisol_store::columns::ROW;
use crisol_store::{SegmentInfo, columns};
use twox_hash::XxHash3_64;

use super::skipping::Report;
use super::steps::{Clustering, Step, Training};
use super::update;
use crate::model::{INPUTS_MAX, Order, Sample};
use crate::request::{CLUSTER_COLUMN, ClusterRows, Method};
use crate::schema::TableSchema;

const SAMPLE_ROWS: u64 = 16 << 10;
const NAME_BYTES_MAX: usize = 128;

pub(super) fn plan(asked: &ClusterRows, context: &Context) -> Result<Plan> {
    let mut schema = TableSchema::of(context.manifest()?);
    schema.cluster = Some(new_name(asked, &schema)?);
    let (sample, mut warnings) = empty_sample(&asked.columns, &schema)?;
    if schema.point.is_some() {
        let message = "the table was laid out by its points, so `near` and `within` may now open more segments";
        warnings.push(Warning::new("points_scattered", message));
    }
    let clustering = Clustering { method: asked.method, seed: asked.seed, schema, warnings };
    Ok(Plan {
        step: Payload::new(Step::Sample(clustering, sample)),
        units: segment_units(context.dataset()?, |segment| segment),
        activity: "sampling".to_owned(),
    })
}

fn new_name(asked: &ClusterRows, schema: &TableSchema) -> Result<String> {
    let name =
        asked.name.as_ref().or(schema.cluster.as_ref()).map_or(CLUSTER_COLUMN, |it| it.trim());
    if name.is_empty() || name.starts_with('_') || name.len() > NAME_BYTES_MAX {
        return Err(Error::bad_request("the new column cannot have that name")
            .hint(format!("give --as up to {NAME_BYTES_MAX} bytes that do not start with _")));
    }
    match schema.columns.iter().find(|(own, _)| own.to_lowercase() == name.to_lowercase()) {
        Some((own, _)) => {
            Err(Error::bad_request(format!("the table has a column `{own}` of its own"))
                .hint("give the new column another name with --as"))
        }
        None => Ok(name.to_owned()),
    }
}

/// It has the chosen columns, and then others on which filters are to be tried.
fn empty_sample(named: &[String], schema: &TableSchema) -> Result<(Sample, Vec<Warning>)> {
    let ordered = |place: usize| {
        Some((schema.columns[place].0.clone(), Order::of(schema.stored(place).kind)?))
    };
    let all = Vec::from_iter((0..schema.columns.len()).filter_map(ordered));
    let (mut columns, mut warnings) = (Vec::new(), Vec::new());
    // A column's own name may hold a comma.
    let names = named.iter().flat_map(|list| match schema.place(list) {
        Some(_) => vec![list.as_str()],
        None => list.split(',').map(str::trim).collect(),
    });
    for name in names {
        let column = schema.place(name).and_then(ordered).ok_or_else(|| {
            let names = Vec::from_iter(all.iter().map(|(name, _)| name.as_str()));
            Error::new(
                ErrorCode::UnknownColumn,
                format!("the table has no column `{name}` to cluster by"),
            )
            .hint(format!("choose among: {}", names.join(", ")))
        })?;
        columns.extend((!columns.contains(&column)).then_some(column));
    }
    if columns.len() > INPUTS_MAX {
        return Err(Error::new(ErrorCode::TooLarge, format!("--columns names over {INPUTS_MAX}"))
            .hint("name the few that filters use most"));
    }
    if named.is_empty() && all.len() > INPUTS_MAX {
        let message =
            format!("only the first {INPUTS_MAX} columns count; choose others with --columns");
        warnings.push(Warning::new("columns_left_out", message));
    }
    let chosen = if named.is_empty() { all.len().min(INPUTS_MAX) } else { columns.len() };
    let others = Vec::from_iter(all.into_iter().filter(|other| !columns.contains(other)));
    columns.extend(others.into_iter().take(INPUTS_MAX - columns.len()));
    Ok((Sample { columns, chosen, rows: Vec::new() }, warnings))
}

impl Clustering {
    fn rewrite(
        mut self,
        sample: &Sample,
        trained: Autoencoder,
        context: &Context,
    ) -> Result<Outcome> {
        let model = sample.model(self.method, trained.encoder);
        if model.columns().is_empty() {
            let message = "no column tells the rows apart (of a text, only 64 bytes count), \
                so all are in cluster 0, as later ones will be";
            self.warnings.push(Warning::new("one_cluster", message));
        }
        let report = Report::new(&model, sample, trained.losses, self.warnings);
        update::clustering(context, self.schema, model, report).map(Outcome::Next)
    }
}

pub(super) struct SampleRound {
    pub(super) context: Context,
    pub(super) clustering: Clustering,
    pub(super) sample: Sample,
}

impl Analysis for SampleRound {
    type Work = SegmentInfo;
    /// By `_row`.
    type Partial = BTreeMap<i64, Row>;

    fn describe(&self, profile: &mut Profile) {
        profile.mode = self.clustering.method.name().to_owned();
        profile.columns = self.clustering.schema.columns.len() as u64;
        profile.count("inputs", self.sample.chosen);
    }

    /// Picks by `_row`, so that the sample does not depend on how the rows lie now.
    fn scan(&self, info: SegmentInfo, _: &Stop) -> Result<Self::Partial> {
        let segment = self.context.dataset()?.open_segment(&info)?;
        let bound = (u64::MAX / self.context.manifest()?.rows().max(1)).saturating_mul(SAMPLE_ROWS);
        let is_picked = |id: i64| {
            XxHash3_64::oneshot_with_seed(self.clustering.seed, &id.to_le_bytes()) <= bound
        };
        let ids = segment.read(&[ROW], None)?;
        let ids = columns::named(&ids, ROW)?.as_primitive::<Int64Type>().values().iter().copied();
        let (places, ids): (Vec<u32>, Vec<i64>) =
            (0..).zip(ids).filter(|&(_, id)| is_picked(id)).unzip();
        let mut rows = vec![Row::new(); ids.len()];
        for (name, order) in &self.sample.columns {
            let batch = segment.read(&[name], Some(&places))?;
            let values = order.values(columns::named(&batch, name)?);
            rows.iter_mut().zip(values).for_each(|(row, value)| row.push(value));
        }
        Ok(ids.into_iter().zip(rows).collect())
    }

    fn empty(&self) -> Self::Partial {
        BTreeMap::new()
    }

    fn fuse(&self, left: &mut Self::Partial, right: Self::Partial) -> Result<()> {
        left.extend(right);
        Ok(())
    }

    fn finish(&self, rows: Self::Partial) -> Result<Outcome> {
        let sample = Sample { rows: rows.into_values().collect(), ..self.sample.clone() };
        let (clustering, blobs) = (self.clustering.clone(), self.context.blobs.as_ref());
        match (clustering.method == Method::Ssae)
            .then(|| sample.examples(clustering.seed))
            .flatten()
        {
            None => clustering.rewrite(&sample, Autoencoder::default(), &self.context),
            Some(examples) => {
                let sample = Parcel::of(&sample, blobs)?;
                let examples = Parcel::of(&examples, blobs)?;
                Training { clustering, sample, examples }
                    .next_round(Autoencoder::default(), &self.context)
            }
        }
    }
}

impl Training {
    fn next_round(self, autoencoder: Autoencoder, context: &Context) -> Result<Outcome> {
        let (done, lessons) = (autoencoder.losses.len(), context.registry.trainer()?.lessons());
        if done == lessons {
            return self.clustering.rewrite(
                &self.sample.open(context.blobs.as_ref())?,
                autoencoder,
                context,
            );
        }
        let activity =
            autoencoder.losses.last().map_or("training".to_owned(), |(trained, loss)| {
                format!("training, {done} of {lessons} done: loss {loss:.4} on {trained}")
            });
        let units = vec![Unit { key: 0, bytes: 1, work: Payload::new(autoencoder) }];
        Ok(Outcome::Next(Plan { step: Payload::new(Step::Train(self)), units, activity }))
    }
}

pub(super) struct TrainingRound {
    pub(super) context: Context,
    pub(super) training: Training,
}

impl Analysis for TrainingRound {
    type Work = Autoencoder;
    type Partial = Option<Autoencoder>;

    fn scan(&self, autoencoder: Autoencoder, stop: &Stop) -> Result<Self::Partial> {
        let examples: Examples = self.training.examples.open(self.context.blobs.as_ref())?;
        self.context.registry.trainer()?.teach(autoencoder, &examples, stop).map(Some)
    }

    fn empty(&self) -> Self::Partial {
        None
    }

    fn fuse(&self, left: &mut Self::Partial, right: Self::Partial) -> Result<()> {
        *left = left.take().or(right);
        Ok(())
    }

    fn finish(&self, autoencoder: Self::Partial) -> Result<Outcome> {
        let autoencoder = autoencoder.ok_or_else(|| Error::internal("a lesson was not given"))?;
        self.training.clone().next_round(autoencoder, &self.context)
    }
}
