//! The rounds of a `find`.

use crisol_core::Context;
use crisol_messages::work::Plan;
use crisol_messages::{DatasetKind, Result};
use crisol_survey::{self as survey, Table};
use fixedbitset::FixedBitSet;
use serde::{Deserialize, Serialize};

use super::matcher::Task;
use super::query::Query;
use super::relevance::Weights;
use super::request::{Find, Sort};

#[derive(Clone, Serialize, Deserialize)]
pub(super) enum Stage {
    /// Before the hits, if they go by relevance.
    Statistics,
    Hits {
        weights: Option<Weights>,
        may_hint: bool,
    },
    /// After them, if there were none.
    Hints,
}

impl Stage {
    pub(super) fn plan(self, find: &Find, context: &Context) -> Result<Plan> {
        let asked = (find.clone(), self);
        let mut plan = survey::plan(asked, &find.source, DatasetKind::Documents, context)?;
        // The segments that fill the page go first, so that the others list nothing.
        if find.sort == Sort::Newest {
            plan.units.reverse();
        }
        Ok(plan)
    }
}

/// What every round has.
pub(super) struct Job {
    pub(super) find: Find,
    pub(super) query: Query,
}

impl Job {
    pub(super) fn task<'a>(
        &'a self,
        table: &'a Table,
        rows: &'a FixedBitSet,
        needs_every_clause: bool,
    ) -> Task<'a> {
        Task {
            query: &self.query,
            table,
            rows,
            uses_index: !self.find.no_index,
            needs_every_clause,
        }
    }
}
