//! A benchmark's job: a fixed question, on a part of the cluster.

use std::num::{NonZeroU16, NonZeroU32};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{DatasetName, Listing, Question, Report, ReportKind, Search, Source};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Trial {
    pub workload: Workload,
    pub allotment: Allotment,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum Workload {
    Report { dataset: DatasetName, report: ReportKind },
    Search { dataset: DatasetName, pattern: String },
    Wait(Wait),
}

/// Tasks that only wait out their time, so that one machine can stand for many.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Wait {
    pub tasks: u32,
    pub task_micros: u32,
    /// How many items each task stands for.
    pub task_items: u32,
}

/// What a job may use. Any other job may use everything.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Allotment {
    /// Only this many workers, always the same ones.
    pub nodes: Option<NonZeroU32>,
    /// Only this many cores of each.
    pub cores: Option<NonZeroU32>,
    /// Put them into groups of this size, whatever groups they are in.
    pub group_size: Option<NonZeroU32>,
    /// Send every task's partial to the top fusioner's node.
    pub no_group_fusioners: bool,
    /// Run each task this many times, and count each, as if there were so many copies of the data.
    pub copies: Option<NonZeroU16>,
}

impl Workload {
    pub fn question(self) -> Question {
        let listing = Listing { limit: Some(Search::ROWS_DEFAULT), ..Listing::default() };
        match self {
            Self::Report { dataset, report: kind } => {
                let (source, (minister, all_acts, scope)) =
                    (Source::Dataset(dataset), Default::default());
                Question::Report(Report { source, kind, minister, all_acts, scope, listing })
            }
            Self::Search { dataset, pattern } => {
                let (and, not, options, column, only_matching, no_index, scope) =
                    Default::default();
                let source = Source::Dataset(dataset);
                Question::Search(Search {
                    source,
                    pattern,
                    and,
                    not,
                    options,
                    column,
                    only_matching,
                    no_index,
                    scope,
                    listing,
                })
            }
            Self::Wait(wait) => Question::Wait(wait),
        }
    }
}
