//! `--explain`: each operator, with where it runs.

use crisol_messages::ColumnType::{Integer, Text};
use crisol_messages::{Answer, Column, Row, Warning};
use datafusion::physical_plan::displayable;

use crate::stages::{Path, Stage};
use crate::tables::{Node, Scan};

pub(crate) fn explain(plan: &Node, stages: &[Stage]) -> Answer {
    let mut rows = Vec::new();
    describe(plan, &mut Vec::new(), stages, &mut rows);
    let mut answer = Answer::table(
        Column::list(&[("step", Integer), ("runs_on", Text), ("operator", Text)]),
        rows,
    );
    if stages.is_empty() {
        let message = "the query runs whole on one node: it has no filter, aggregate or top-N that workers \
                       could run a segment at a time";
        answer.warnings.push(Warning::new("runs_on_one_node", message));
    }
    answer
}

fn describe(node: &Node, path: &mut Path, stages: &[Stage], rows: &mut Vec<Row>) {
    // A stage comes before any that holds it.
    let stage = stages.iter().enumerate().find(|(_, stage)| path.starts_with(stage.path()));
    let place = match stage {
        Some((_, Stage::Scatter(_))) => "workers",
        Some((_, Stage::Broadcast(_) | Stage::Subquery(_))) => "fusioner, for broadcast",
        None => "fusioner",
    };
    let mut operator = displayable(node.as_ref()).one_line().to_string().trim_end().to_owned();
    if let Some(Scan { dataset, is_selective }) = Scan::of(node) {
        let details = operator
            .split_once("projection=")
            .filter(|_| !is_selective)
            .map_or(&operator[..], |(_, rest)| rest);
        let details = details
            .split(", pruning_predicate")
            .next()
            .unwrap_or_default()
            .replace(", file_type=parquet", "");
        operator = format!(
            "Scan of {}, {} segment(s): {details}",
            dataset.name(),
            dataset.segments().len()
        );
    }
    let step = stage.map_or(stages.len(), |(step, _)| step) + 1;
    rows.push(vec![
        step.into(),
        place.into(),
        format!("{}{operator}", "  ".repeat(path.len())).into(),
    ]);
    for (place, child) in node.children().into_iter().enumerate() {
        path.push(place);
        describe(child, path, stages, rows);
        path.pop();
    }
}
