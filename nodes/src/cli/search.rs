//! The options of `crisol search`.

use clap::Args;
use crisol_messages::{MatchOptions, Result, Search};

use super::Global;
use super::survey::SurveyArgs;

#[derive(Args)]
pub(crate) struct SearchArgs {
    /// A regular expression
    pattern: String,
    /// Match capitals and lowercase alike
    #[arg(short, long)]
    ignore_case: bool,
    /// Take the patterns as plain text
    #[arg(short = 'F', long)]
    fixed_strings: bool,
    /// Match whole words only
    #[arg(short, long)]
    word_regexp: bool,
    /// Match letters with and without accents alike, ñ and ç included
    #[arg(long)]
    ignore_accents: bool,
    /// Give a row for every match, with a column for each named group
    #[arg(short, long)]
    only_matching: bool,
    /// Keep only documents that also match this (repeatable)
    #[arg(long, value_name = "PATTERN", allow_hyphen_values = true)]
    and: Vec<String>,
    /// Leave out documents that match this (repeatable)
    #[arg(long, value_name = "PATTERN", allow_hyphen_values = true)]
    not: Vec<String>,
    /// Look in another column than `text`, such as title, department or xml
    #[arg(long = "in", value_name = "COLUMN")]
    column: Option<String>,
    /// Read every document instead of using the index; the answer is the same
    #[arg(long)]
    no_index: bool,
    #[command(flatten)]
    survey: SurveyArgs,
}

impl SearchArgs {
    pub(super) fn into_search(self, global: &Global) -> Result<Search> {
        let Self { ignore_case, fixed_strings, word_regexp, ignore_accents, .. } = self;
        let limit = global.limit.or((!global.all).then_some(Search::ROWS_DEFAULT));
        let (source, scope, listing) = self.survey.into_parts(limit, global)?;
        Ok(Search {
            source,
            pattern: self.pattern,
            and: self.and,
            not: self.not,
            options: MatchOptions { ignore_case, fixed_strings, word_regexp, ignore_accents },
            column: self.column,
            only_matching: self.only_matching,
            no_index: self.no_index,
            scope,
            listing,
        })
    }
}
