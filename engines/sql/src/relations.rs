//! Subqueries in `FROM`: their types are settled before anything is bound to them, and two aliases
//! stand for `DESCRIBE` and `SUMMARIZE`.

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering};

use datafusion::common::{DFSchema, Result};
use datafusion::logical_expr::planner::{
    PlannedRelation, RelationPlanner, RelationPlannerContext, RelationPlanning,
};
use datafusion::sql::sqlparser::ast::{Query, TableFactor};

use crate::errors::{carried, refusal, unreadable};
use crate::functions::{Kind, type_name, unions};
use crate::query::{DESCRIBED, SUMMARIZED, marks, parser};

/// Each column is a `SELECT` of its own.
const SUMMARIZED_COLUMNS_MAX: usize = 200;

#[derive(Debug)]
pub(crate) struct Relations {
    /// Of columns, by their folded names.
    spellings: HashMap<String, String>,
    /// The next relation is the one that this planner has just handed back to DataFusion.
    is_handed_back: AtomicBool,
}

impl Relations {
    pub(crate) fn new(spellings: HashMap<String, String>) -> Self {
        Self { spellings, is_handed_back: AtomicBool::new(false) }
    }

    fn name_and_type(&self, columns: &DFSchema, place: usize) -> String {
        let field = columns.field(place);
        let name = self.spellings.get(field.name()).unwrap_or(field.name());
        let [name, data_type] =
            [name, &type_name(field.data_type())].map(|it| it.replace('\'', "''"));
        format!("{place} as place, '{name}' as column_name, '{data_type}' as column_type")
    }

    fn summary(&self, columns: &DFSchema, place: usize) -> String {
        let field = columns.field(place);
        let column = format!("\"{}\"", field.name().replace('"', "\"\""));
        let kind = Kind::of(field.data_type());
        let of = |applies: bool, function: &str, rest: &str| match applies {
            true => format!("{function}({column}{rest})::text"),
            false => "null::text".to_owned(),
        };
        let has_mean = kind.is_number() || kind.is_on_calendar();
        let [q25, q50, q75] =
            [", 0.25", ", 0.5", ", 0.75"].map(|it| of(has_mean, "quantile_disc", it));
        // The cast says that text is meant to be in the order of text.
        let ordered = if kind == Kind::Text { "::text" } else { "" };
        format!(
            "select {}, {} as min, {} as max, count(distinct {column}) as approx_unique, {} as avg, \
             {} as std, {q25} as q25, {q50} as q50, {q75} as q75, count(*) as count, \
             try_cast(100 - 100 * count({column}) / count(*) as decimal(9, 2)) as null_percentage from _rows",
            self.name_and_type(columns, place),
            of(true, "min", ordered),
            of(true, "max", ordered),
            of(has_mean, "avg", ""),
            of(kind.is_number(), "stddev", ""),
        )
    }

    /// A query with a row for each column of another.
    fn about(&self, rows: Box<Query>, columns: &DFSchema, is_summary: bool) -> Result<Box<Query>> {
        let places = 0..columns.fields().len();
        if is_summary && places.len() > SUMMARIZED_COLUMNS_MAX {
            return Err(refusal(
                format!("SUMMARIZE takes up to {SUMMARIZED_COLUMNS_MAX} columns"),
                "write summarize select a, b from …",
            ));
        }
        let row = |place| match is_summary {
            true => self.summary(columns, place),
            false => format!(
                r#"select {}, 'YES' as "null", null::text as key, null::text as "default", null::text as extra"#,
                self.name_and_type(columns, place)
            ),
        };
        let text = format!(
            "with _rows as (select 1) select * exclude (place) from ({}) order by place",
            Vec::from_iter(places.map(row)).join(" union all ")
        );
        let parsed = parser(&text, &Default::default())
            .and_then(|mut parser| parser.parse_query().map_err(unreadable));
        let mut query = parsed.map_err(carried)?;
        marks::mark(&mut query);
        if let Some(named) = query.with.iter_mut().flat_map(|with| &mut with.cte_tables).next() {
            named.query = rows;
        }
        Ok(query)
    }
}

impl RelationPlanner for Relations {
    fn plan_relation(
        &self,
        mut relation: TableFactor,
        context: &mut dyn RelationPlannerContext,
    ) -> Result<RelationPlanning> {
        if self.is_handed_back.swap(false, Ordering::Relaxed) {
            return Ok(RelationPlanning::Original(Box::new(relation)));
        }
        let mut plan = |relation| {
            self.is_handed_back.store(true, Ordering::Relaxed);
            context.plan(relation).and_then(unions::aligned)
        };
        if let TableFactor::Derived { alias: Some(alias), .. } = &relation
            && [DESCRIBED, SUMMARIZED].contains(&alias.name.value.as_str())
        {
            let is_summary = alias.name.value == SUMMARIZED;
            let rows = plan(relation.clone())?;
            if let TableFactor::Derived { subquery, .. } = &mut relation {
                *subquery = self.about(subquery.clone(), rows.schema(), is_summary)?;
            }
        }
        Ok(RelationPlanning::Planned(Box::new(PlannedRelation::new(plan(relation)?, None))))
    }
}
