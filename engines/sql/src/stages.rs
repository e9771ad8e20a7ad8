//! Cutting a plan into what workers run and what the top fusioner runs.
//!
//! A *pipeline* is a scan with the operators above it that treat each row by itself: filters,
//! projections, and joins against a side that every worker has whole. It can run a segment at a
//! time. It is scattered if it makes its rows fewer: by a partial aggregate or a top-N at its end,
//! or by a filter.

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

use crisol_fusion::Blobs;
use crisol_messages::{Error, Result};
use crisol_store::SegmentInfo;
use datafusion::common::JoinType::{Inner, Right, RightAnti, RightMark, RightSemi};
use datafusion::common::ScalarValue;
use datafusion::physical_plan::aggregates::{AggregateExec, AggregateMode};
use datafusion::physical_plan::execution_plan::{ChildrenPropertiesMode, ReplaceChildrenOptions};
use datafusion::physical_plan::joins::{HashJoinExec, PartitionMode};
use datafusion::physical_plan::scalar_subquery::ScalarSubqueryExec;
use datafusion::physical_plan::sorts::sort::SortExec;
use datafusion::physical_plan::{ExecutionPlanProperties, Partitioning};

use crate::chunks::RowChunk;
use crate::errors::explained;
use crate::replay::Replay;
use crate::tables::{Node, Scan};

/// A node's address: which child to take at each level.
pub(crate) type Path = Vec<usize>;
/// The rows of the stages that have run.
pub(crate) type Results = BTreeMap<Path, Vec<RowChunk>>;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Stage {
    /// Workers run it.
    Scatter(Path),
    /// The top fusioner runs it for the workers: the small side of a join.
    Broadcast(Path),
    /// The top fusioner runs it for whoever needs its one value.
    Subquery(Path),
}

impl Stage {
    pub(crate) fn path(&self) -> &Path {
        let (Self::Scatter(path) | Self::Broadcast(path) | Self::Subquery(path)) = self;
        path
    }
}

/// Who takes a node's rows.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Taker {
    Answer,
    /// The small side of a join, or a subquery.
    Aside,
    /// A join on the top fusioner. Sending it rows costs more than reading them there.
    Join,
}

/// Which child's rows pass through, if the node can be part of a pipeline.
fn passage(node: &Node) -> Option<usize> {
    match node.downcast_ref::<HashJoinExec>() {
        // Any other kind must know what all partitions matched.
        Some(join) => (*join.partition_mode() == PartitionMode::CollectLeft
            && !join.null_aware
            && matches!(join.join_type(), Inner | Right | RightSemi | RightAnti | RightMark))
        .then_some(1),
        None => ["FilterExec", "ProjectionExec", "CooperativeExec", "LocalLimitExec", "UnnestExec"]
            .contains(&node.name())
            .then_some(0),
    }
}

/// The scan at the bottom, and whether anything on the way picks rows.
pub(crate) fn pipeline(node: &Node) -> Option<(Scan, bool)> {
    let Some(child) = passage(node) else {
        return Scan::of(node)
            .map(|scan| (scan.is_selective, scan))
            .map(|(picks, scan)| (scan, picks));
    };
    let (scan, picks) = pipeline(node.children()[child])?;
    Some((scan, picks || ["FilterExec", "HashJoinExec"].contains(&node.name())))
}

fn top_n(node: &Node) -> Option<&SortExec> {
    node.downcast_ref::<SortExec>()
        .filter(|sort| sort.fetch().is_some() && sort.preserve_partitioning())
}

/// The pipeline below it, if it is the end of one.
pub(crate) fn reduced(node: &Node) -> Option<&Node> {
    let is_partial =
        node.downcast_ref::<AggregateExec>().is_some_and(|it| *it.mode() == AggregateMode::Partial);
    (is_partial || top_n(node).is_some()).then(|| node.children()[0])
}

/// In the order in which they are to run. There are none if nothing is for workers.
pub(crate) fn stages(plan: &Node) -> Vec<Stage> {
    let mut stages = Vec::new();
    cut(plan, &mut Vec::new(), Taker::Answer, &mut stages);
    if !stages.iter().any(|stage| matches!(stage, Stage::Scatter(_))) {
        stages.clear();
    }
    stages
}

fn cut(node: &Node, path: &mut Path, taker: Taker, stages: &mut Vec<Stage>) {
    let input = reduced(node);
    if let Some((scan, picks)) = pipeline(input.unwrap_or(node))
        && matches!(
            input.unwrap_or(node).output_partitioning(),
            Partitioning::UnknownPartitioning(2..)
        )
        && (input.is_some() || picks && taker != Taker::Join)
        && (taker == Taker::Answer || scan.dataset.segments().len() > 1)
    {
        let mut below = [&path[..], &vec![0; usize::from(input.is_some())]].concat();
        let mut node = input.unwrap_or(node);
        while let Some(child) = passage(node) {
            if child == 1 {
                let mut side = [&below[..], &[0]].concat();
                cut(node.children()[0], &mut side, Taker::Aside, stages);
                stages.push(Stage::Broadcast(side));
            }
            below.push(child);
            node = node.children()[child];
        }
        return stages.push(Stage::Scatter(path.clone()));
    }
    // It runs its children many times over.
    if node.name() == "RecursiveQueryExec" {
        return;
    }
    let has_subqueries = node.is::<ScalarSubqueryExec>();
    let has_small_side = node
        .downcast_ref::<HashJoinExec>()
        .is_some_and(|it| *it.partition_mode() == PartitionMode::CollectLeft);
    let children = node.children();
    // The first child needs the values of the others.
    let order =
        (0..children.len()).map(|child| (child + usize::from(has_subqueries)) % children.len());
    for child in order {
        let is_subquery = has_subqueries && child > 0;
        let taker = match child {
            _ if is_subquery => Taker::Aside,
            0 if has_small_side => Taker::Aside,
            _ if node.name().contains("Join") => Taker::Join,
            _ => taker,
        };
        path.push(child);
        cut(children[child], path, taker, stages);
        stages.extend(is_subquery.then(|| Stage::Subquery(path.clone())));
        path.pop();
    }
}

pub(crate) fn at<'a>(plan: &'a Node, path: &[usize]) -> Result<&'a Node> {
    let child = |node: &'a Node, &child: &usize| node.children().get(child).copied();
    path.iter().try_fold(plan, child).ok_or_else(|| Error::internal("a stage is not in the plan"))
}

fn with_children(node: &Node, children: Vec<Node>, mode: ChildrenPropertiesMode) -> Result<Node> {
    node.clone().replace_children(children, ReplaceChildrenOptions::new(mode)).map_err(explained)
}

/// The node at a path, with what has been run below it replaced by its rows.
pub(crate) fn resolved(
    node: &Node,
    path: &mut Path,
    results: &Results,
    blobs: &Arc<dyn Blobs>,
) -> Result<Node> {
    if let Some(chunks) = results.get(path) {
        let replay = |of: &Node| {
            Arc::new(Replay {
                properties: of.properties().clone(),
                chunks: chunks.clone(),
                blobs: blobs.clone(),
            }) as Node
        };
        // Each task gave its own first rows.
        return match top_n(node).filter(|_| node.output_partitioning().partition_count() > 1) {
            Some(sort) => {
                with_children(node, vec![replay(sort.input())], ChildrenPropertiesMode::Keep)
            }
            None => Ok(replay(node)),
        };
    }
    if results.range(path.clone()..).next().is_none_or(|(next, _)| !next.starts_with(path)) {
        return Ok(node.clone());
    }
    let mut children = Vec::new();
    for (place, child) in node.children().into_iter().enumerate() {
        path.push(place);
        children.push(resolved(child, path, results, blobs)?);
        path.pop();
    }
    match node.is::<ScalarSubqueryExec>() {
        // Its subqueries were stages, and their values are set.
        true => Ok(children.swap_remove(0)),
        false => with_children(node, children, ChildrenPropertiesMode::Keep),
    }
}

/// Gives the plan the value of a stage that is a subquery and has run.
pub(crate) fn set_value(
    plan: &Node,
    stage: &Stage,
    results: &Results,
    blobs: &dyn Blobs,
) -> Result<()> {
    let (Stage::Subquery(path), Some((&child, parent))) = (stage, stage.path().split_last()) else {
        return Ok(());
    };
    let (Some(chunks), Some(parent)) =
        (results.get(path), at(plan, parent)?.downcast_ref::<ScalarSubqueryExec>())
    else {
        return Ok(());
    };
    let link = &parent.subqueries()[child - 1];
    let batches =
        chunks.iter().take(2).map(|chunk| chunk.batches(blobs)).collect::<Result<Vec<_>>>()?;
    let value = match &batches.concat()[..] {
        [] => ScalarValue::try_from(link.plan.schema().field(0).data_type()),
        [batch] if batch.num_rows() == 1 => ScalarValue::try_from_array(batch.column(0), 0),
        _ => {
            return Err(Error::bad_request(
                "a subquery that stands for one value gave several rows",
            )
            .hint("use IN, an aggregate or LIMIT 1"));
        }
    };
    value.and_then(|value| parent.results().set(link.index, value)).map_err(explained)
}

/// A pipeline with one partition for each share.
pub(crate) fn by_share(node: &Node, shares: Vec<Vec<SegmentInfo>>) -> Result<Node> {
    let Some(child) = passage(node) else { return Scan::over(node, shares) };
    let mut children = Vec::from_iter(node.children().into_iter().cloned());
    children[child] = by_share(&children[child], shares)?;
    with_children(node, children, ChildrenPropertiesMode::Recompute)
}

/// The end of a stage over its pipeline, with no state from another task: a top-N would share its
/// threshold with tasks whose rows may never arrive.
pub(crate) fn for_task(stage: &Node, pipeline: &Node) -> Result<Node> {
    match top_n(stage) {
        Some(sort) => {
            let own = SortExec::new(sort.expr().clone(), pipeline.clone())
                .with_preserve_partitioning(true);
            Ok(Arc::new(own.with_fetch(sort.fetch())))
        }
        None if reduced(stage).is_some() => {
            with_children(stage, vec![pipeline.clone()], ChildrenPropertiesMode::Recompute)
        }
        None => Ok(pipeline.clone()),
    }
}

/// Two nodes that made different plans must not exchange rows.
pub(crate) fn fingerprint(node: &Node) -> u64 {
    let mut hasher = DefaultHasher::new();
    (node.name(), node.schema().fields()).hash(&mut hasher);
    node.children().into_iter().for_each(|child| fingerprint(child).hash(&mut hasher));
    hasher.finish()
}
