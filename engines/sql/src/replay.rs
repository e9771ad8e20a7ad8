//! Stands in a plan for a part that has been run already.

use std::fmt;
use std::sync::Arc;

use crisol_fusion::Blobs;
use datafusion::common::DataFusionError;
use datafusion::common::tree_node::TreeNodeRecursion;
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_expr::PhysicalExpr;
use datafusion::physical_plan::coop::make_cooperative;
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::{DisplayAs, DisplayFormatType, ExecutionPlan, PlanProperties};
use futures_util::stream::{self, StreamExt, TryStreamExt};

use crate::chunks::RowChunk;
use crate::errors::carried;
use crate::tables::Node;

/// What any node without children or expressions says. It has its `properties` in a field.
macro_rules! leaf {
    ($name:literal) => {
        fn name(&self) -> &str {
            $name
        }

        fn properties(&self) -> &Arc<PlanProperties> {
            &self.properties
        }

        fn children(&self) -> Vec<&Node> {
            Vec::new()
        }

        fn apply_expressions(
            &self,
            _: &mut dyn FnMut(&Arc<dyn PhysicalExpr>) -> Result<TreeNodeRecursion, DataFusionError>,
        ) -> Result<TreeNodeRecursion, DataFusionError> {
            Ok(TreeNodeRecursion::Continue)
        }

        fn with_new_children(self: Arc<Self>, _: Vec<Node>) -> Result<Node, DataFusionError> {
            Ok(self)
        }
    };
}
pub(crate) use leaf;

pub(crate) struct Replay {
    /// Those of the part that it stands for.
    pub(crate) properties: Arc<PlanProperties>,
    pub(crate) chunks: Vec<RowChunk>,
    pub(crate) blobs: Arc<dyn Blobs>,
}

impl fmt::Debug for Replay {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Replay")
    }
}

impl DisplayAs for Replay {
    fn fmt_as(&self, _: DisplayFormatType, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("Replay")
    }
}

impl ExecutionPlan for Replay {
    leaf!("Replay");

    fn execute(
        &self,
        partition: usize,
        _: Arc<TaskContext>,
    ) -> Result<SendableRecordBatchStream, DataFusionError> {
        let partitions = self.properties.partitioning.partition_count();
        let chunks =
            Vec::from_iter(self.chunks.iter().skip(partition).step_by(partitions).cloned());
        let blobs = self.blobs.clone();
        let open = move |chunk: RowChunk| {
            chunk
                .batches(blobs.as_ref())
                .map(|batches| stream::iter(batches).map(Ok))
                .map_err(carried)
        };
        let batches = stream::iter(chunks).map(open).try_flatten();
        Ok(make_cooperative(Box::pin(RecordBatchStreamAdapter::new(self.schema(), batches))))
    }
}
