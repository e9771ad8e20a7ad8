//! The last round of `cluster-rows`: the clusters' sizes, and what filters skip before and after.

use arrow_array::cast::AsArray;
use arrow_array::types::Int64Type;
use crisol_core::{Analysis, Context, Stop, unit_over};
use crisol_fusion::Parcel;
use crisol_messages::ColumnType::{Float, Integer, Text};
use crisol_messages::work::{Commit, Outcome, Plan};
use crisol_messages::{
    Answer, Column, DatasetKind, Error, Payload, Result, Row, Section, Value, Warning,
};
use crisol_store::{Segment, SegmentInfo, columns};
use parquet::arrow::arrow_reader::statistics::StatisticsConverter;
use serde::{Deserialize, Serialize};

use super::steps::Step;
use crate::model::{CLUSTERS, ClusterModel, Order, Sample};
use crate::schema::TableSchema;

const FILTERS_PER_COLUMN: usize = 32;

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Report {
    method: String,
    /// Those that the model goes by.
    columns: Vec<String>,
    filters: Vec<Filters>,
    losses: Vec<(String, f32)>,
    warnings: Vec<Warning>,
}

/// `column = value`, for values of sampled rows.
#[derive(Clone, Serialize, Deserialize)]
struct Filters {
    column: String,
    order: Order,
    values: Vec<Value>,
}

impl Report {
    pub(super) fn new(
        model: &ClusterModel,
        sample: &Sample,
        losses: Vec<(String, f32)>,
        warnings: Vec<Warning>,
    ) -> Self {
        let filters = |(place, (column, order)): (usize, &(String, Order))| {
            let mut values = Vec::from_iter(sample.column(place).filter(|it| **it != Value::Null));
            values.sort_unstable();
            let spread = (0..FILTERS_PER_COLUMN)
                .map(|n| (2 * n + 1) * values.len() / (2 * FILTERS_PER_COLUMN));
            let values =
                spread.map(|at| Some((*values.get(at)?).clone())).collect::<Option<_>>()?;
            Some(Filters { column: column.clone(), order: *order, values })
        };
        let filters = sample.columns.iter().enumerate().filter_map(filters).collect();
        Self {
            method: model.method.name().to_owned(),
            columns: model.columns(),
            filters,
            losses,
            warnings,
        }
    }

    /// `commit` lists the `new` segments.
    pub(super) fn plan(
        self,
        schema: TableSchema,
        new: &[SegmentInfo],
        commit: &Commit,
        context: &Context,
    ) -> Result<Plan> {
        let unit =
            |side: usize, segment: &SegmentInfo| unit_over([segment], (side, segment.clone()));
        let old = context.dataset()?.segments().iter().map(|segment| unit(BEFORE, segment));
        let units = old.chain(new.iter().map(|segment| unit(AFTER, segment))).collect();
        let blobs = context.blobs.as_ref();
        let step = Step::Skipping(Parcel::of(&(self, schema), blobs)?, Parcel::of(commit, blobs)?);
        Ok(Plan { step: Payload::new(step), units, activity: "measuring".to_owned() })
    }
}

const BEFORE: usize = 0;
const AFTER: usize = 1;

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Counted {
    sizes: [u64; CLUSTERS],
    /// Before and after.
    groups: [u64; 2],
    /// For each column: the groups that its filters skip, added up.
    skipped: Vec<[u64; 2]>,
}

pub(super) struct SkippingRound {
    pub(super) context: Context,
    pub(super) report: Report,
    pub(super) schema: TableSchema,
    pub(super) commit: Parcel,
}

impl SkippingRound {
    fn skipped(
        &self,
        segment: &Segment,
        Filters { column, order, values }: &Filters,
    ) -> Result<u64> {
        let (footer, schema) = (segment.statistics()?, self.schema.arrow_schema());
        let bounds = || {
            let statistics = StatisticsConverter::try_new(
                column,
                &schema,
                footer.file_metadata().schema_descr(),
            )?;
            // One with no statistics is never skipped.
            let place = statistics.parquet_column_index();
            let groups = (footer.row_groups().iter())
                .filter(|group| place.is_none_or(|it| group.column(it).statistics().is_some()));
            parquet::errors::Result::<_>::Ok([
                statistics.row_group_mins(groups.clone())?,
                statistics.row_group_maxes(groups)?,
            ])
        };
        let [mins, maxes] = bounds().map_err(Error::internal)?.map(|bounds| order.values(&bounds));
        let outside =
            |(min, max)| values.iter().filter(|&value| value < min || value > max).count();
        Ok(mins.iter().zip(&maxes).map(outside).sum::<usize>() as u64)
    }

    fn answer(&self, Counted { sizes, groups, skipped }: Counted) -> Answer {
        let Report { method, columns, filters, losses, mut warnings } = self.report.clone();
        let rounded = |number: f64| Value::from((number * 1e4).round() / 1e4);
        let shares = |skipped: &[&[u64; 2]]| {
            [BEFORE, AFTER].map(|side| {
                let tried = groups[side] * (FILTERS_PER_COLUMN * skipped.len()) as u64;
                rounded(skipped.iter().map(|of| of[side]).sum::<u64>() as f64 / tried.max(1) as f64)
            })
        };
        let by_column = || filters.iter().map(|filters| &filters.column).zip(&skipped);
        let of_model = by_column().filter(|(column, _)| columns.contains(column));
        let [before, after] = shares(&Vec::from_iter(of_model.map(|(_, skipped)| skipped)));
        if after < before {
            let message = "these columns' filters skip less than they did; name the few that matter with --columns";
            warnings.push(Warning::new("skips_less", message));
        }
        let section = |name: &str, columns: &[_], rows: Vec<Row>| Section {
            name: name.to_owned(),
            columns: Column::list(columns),
            rows,
        };
        let lesson = |(number, (trained, loss)): (u64, (String, f32))| {
            vec![number.into(), trained.into(), rounded(loss.into())]
        };
        let column = |(name, skipped): (&String, _)| {
            [name.as_str().into()].into_iter().chain(shares(&[skipped])).collect()
        };
        let sections = vec![
            section(
                "training",
                &[("lesson", Integer), ("trained", Text), ("loss", Float)],
                (1..).zip(losses).map(lesson).collect(),
            ),
            section(
                "skipped",
                &[("column", Text), ("before", Float), ("after", Float)],
                by_column().map(column).collect(),
            ),
        ];
        let facts = [
            ("method", method.into()),
            ("clustered_by", columns.clone().into()),
            ("row_groups", groups[AFTER].into()),
            ("skipped_before", before),
            ("skipped_after", after),
        ];
        let rows = (0_u64..).zip(sizes).map(|(cluster, size)| vec![cluster.into(), size.into()]);
        Answer {
            searched: sizes.iter().sum(),
            kind: DatasetKind::Table,
            counted: true,
            facts: facts.map(|(name, value)| (name.to_owned(), value)).into(),
            sections,
            warnings,
            ..Answer::table(
                Column::list(&[("cluster", Integer), ("count", Integer)]),
                rows.collect(),
            )
        }
    }
}

impl Analysis for SkippingRound {
    type Work = (usize, SegmentInfo);
    type Partial = Counted;

    fn scan(&self, (side, info): Self::Work, _: &Stop) -> Result<Counted> {
        let (segment, mut counted) = (self.context.dataset()?.open_segment(&info)?, self.empty());
        counted.groups[side] = segment.statistics()?.num_row_groups() as u64;
        for (filters, skipped) in self.report.filters.iter().zip(&mut counted.skipped) {
            skipped[side] = self.skipped(&segment, filters)?;
        }
        if let (AFTER, Some(name)) = (side, &self.schema.cluster) {
            let batch = segment.read(&[name], None)?;
            let clusters = columns::named(&batch, name)?.as_primitive::<Int64Type>().values();
            clusters.iter().for_each(|&cluster| counted.sizes[cluster as usize] += 1);
        }
        Ok(counted)
    }

    fn items(&self, counted: &Counted) -> u64 {
        counted.sizes.iter().sum()
    }

    fn empty(&self) -> Counted {
        Counted {
            sizes: [0; CLUSTERS],
            groups: [0; 2],
            skipped: vec![[0; 2]; self.report.filters.len()],
        }
    }

    fn fuse(&self, left: &mut Counted, right: Counted) -> Result<()> {
        let add = |sums: &mut [u64], more: &[u64]| {
            sums.iter_mut().zip(more).for_each(|(sum, more)| *sum += more)
        };
        add(&mut left.sizes, &right.sizes);
        add(&mut left.groups, &right.groups);
        add(left.skipped.as_flattened_mut(), right.skipped.as_flattened());
        Ok(())
    }

    fn finish(&self, counted: Counted) -> Result<Outcome> {
        if self.items(&counted) != self.context.manifest()?.rows() {
            return Err(Error::internal("the rewrite changed the number of rows, and is given up"));
        }
        let commit: Commit = self.commit.open(self.context.blobs.as_ref())?;
        Ok(Commit { answer: self.answer(counted), ..commit }.into())
    }
}
