//! The options that say what a question covers, and how its rows are given back.

use std::path::PathBuf;

use clap::Args;
use crisol_messages::{Listing, Period, Result, Scope, Source, parse_instant};
use jiff::Timestamp;

use super::{Global, ReadingArgs, source};

#[derive(Args)]
pub(crate) struct SurveyArgs {
    /// A dataset, or a file or folder to read in place
    source: PathBuf,
    #[command(flatten)]
    rows: RowArgs,
    #[command(flatten)]
    reading: ReadingArgs,
}

#[derive(Args)]
pub(crate) struct RowArgs {
    /// Only what is dated in or after this year, month or day: 2015, 2015-03, 2015-03-14, today
    #[arg(long, value_name = "DATE")]
    from: Option<Period>,
    /// Only what is dated in or before this year, month or day
    #[arg(long, value_name = "DATE")]
    to: Option<Period>,
    /// Only what was stored since then: 2015-03-14T08:00Z, 2015-03-14, today, 24h
    #[arg(long, value_name = "INSTANT", value_parser = parse_instant)]
    added_since: Option<Timestamp>,
    /// Count by a column, or by year or month
    #[arg(long, value_name = "COLUMN")]
    by: Option<String>,
    /// Add columns to each row; `crisol describe` lists them
    #[arg(long, value_name = "COLUMN,…", value_delimiter = ',', conflicts_with = "by")]
    with: Vec<String>,
}

impl RowArgs {
    pub(super) fn into_parts(self, limit: Option<u64>) -> (Scope, Listing) {
        let (from, to) = (self.from.map(|from| from.first), self.to.map(|to| to.last));
        (
            Scope { from, to, added_since: self.added_since },
            Listing { by: self.by, with: self.with, limit },
        )
    }
}

impl SurveyArgs {
    pub(super) fn into_parts(
        self,
        limit: Option<u64>,
        global: &Global,
    ) -> Result<(Source, Scope, Listing)> {
        let (scope, listing) = self.rows.into_parts(limit);
        Ok((source(self.source, self.reading.into(), global)?, scope, listing))
    }
}
