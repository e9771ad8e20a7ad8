//! The later rounds, in which every task stages segments of the settled schema.

use arrow_array::cast::AsArray;
use arrow_array::types::Int64Type;
use arrow_array::{BooleanArray, RecordBatch};
use arrow_select::concat::concat_batches;
use arrow_select::filter::filter_record_batch;
use crisol_core::{Analysis, Context, Stop};
use crisol_messages::work::Outcome;
use crisol_messages::{Error, Result};
use crisol_store::columns::ROW;
use crisol_store::{SegmentInfo, columns};

use super::steps::{Piece, Rewrite, RewriteTask};
use super::update::TableUpdate;
use crate::model::ClusterModel;
use crate::schema::TableSchema;
use crate::segments::{self, Staged};
use crate::tiles::{Arranged, Curve};

pub(super) struct RewriteRound {
    pub(super) context: Context,
    pub(super) step: Rewrite,
    pub(super) model: Option<ClusterModel>,
}

impl RewriteRound {
    fn rows_of(&self, task: RewriteTask) -> Result<Vec<Arranged>> {
        let (context, Rewrite { schema, reading, .. }) = (&self.context, &self.step);
        let read = |segment: &SegmentInfo, rows: Option<&[u32]>| {
            segments::read(context, segment, schema, schema, rows)
        };
        let join = |batches: Result<Vec<RecordBatch>>| {
            concat_batches(&schema.arrow_schema(), &batches?).map_err(Error::internal)
        };
        let curve = match self.step.is_in_row_order {
            true => Curve::Rows,
            false => Curve::of(schema, self.model.as_ref()),
        };
        let batch = match task {
            RewriteTask::Read(Piece { format, part, first_row }, column_rules) => column_rules
                .read(
                    part.read(&format, context.blobs.as_ref())?,
                    schema,
                    &format.spelling(reading)?,
                    first_row,
                )?,
            RewriteTask::Reshape(segment, gone) => {
                let batch = segments::read(
                    context,
                    &segment,
                    &TableSchema::of(context.manifest()?),
                    schema,
                    None,
                )?;
                let rows = columns::named(&batch, ROW)?.as_primitive::<Int64Type>();
                let stays = BooleanArray::from_unary(rows, |row| {
                    !gone.iter().any(|slots| slots.contains(&row))
                });
                filter_record_batch(&batch, &stays).map_err(Error::internal)?
            }
            RewriteTask::Merge(small) => {
                join(small.iter().map(|segment| read(segment, None)).collect())?
            }
            RewriteTask::Tile(stretch) => {
                let drafts = stretch
                    .drafts
                    .iter()
                    .map(|(draft, rows)| read(draft, Some(&Vec::from_iter(rows.clone()))));
                return stretch.tiles(&join(drafts.collect())?, curve);
            }
        };
        Ok(vec![curve.arrange(batch, self.step.is_draft)?])
    }
}

impl Analysis for RewriteRound {
    type Work = RewriteTask;
    type Partial = Vec<Staged>;

    fn scan(&self, task: RewriteTask, stop: &Stop) -> Result<Vec<Staged>> {
        let mut staged = Vec::new();
        for rows in self.rows_of(task)? {
            stop.check()?;
            staged.extend(segments::stage(
                &self.context,
                &self.step.schema,
                rows,
                self.step.is_draft,
            )?);
        }
        Ok(staged)
    }

    fn empty(&self) -> Vec<Staged> {
        Vec::new()
    }

    fn fuse(&self, left: &mut Vec<Staged>, right: Vec<Staged>) -> Result<()> {
        left.extend(right);
        Ok(())
    }

    fn finish(&self, staged: Vec<Staged>) -> Result<Outcome> {
        let mut update: TableUpdate = self.step.update.open(self.context.blobs.as_ref())?;
        update.staged.extend(staged);
        update.advance(&self.context)
    }
}
