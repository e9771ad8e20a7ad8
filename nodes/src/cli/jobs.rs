//! The commands that run as a job, and the question that each one asks.

use std::path::PathBuf;

use clap::Subcommand;
use crisol_messages::events::{ALERTS_DATASET, Alerts, Detect, Level, Rules};
use crisol_messages::{DatasetName, Days, Error, Period, Question, Result};

use super::Global;
use super::ingest::IngestArgs;
use super::layout::ClusterRowsArgs;
use super::report::ReportArgs;
use super::search::SearchArgs;
use super::survey::{RowArgs, SurveyArgs};

#[derive(Subcommand)]
pub(crate) enum JobCommand {
    /// Find the documents that match a regular expression
    #[command(after_help = r"Examples:
  crisol search 'Real Decreto.* indult.*' boe
  crisol search -i --ignore-accents 'energia eolica' boe --from 2015 --by year
  crisol search -i --ignore-accents 'ana vega soto' boe --added-since 24h
  crisol search subvención boe --and Teruel --not Corrección
  crisol search -o '(?P<euros>[0-9.]+,[0-9]{2}) euros' boe --all --format csv
  crisol search -w mar ~/Downloads/boe

Patterns have the syntax of Rust's regex crate, with ^ and $ at line ends.
Put -- before a pattern that starts with a dash.")]
    Search(SearchArgs),
    /// List pardons, letters of naturalisation, signed decrees, or documents with images
    #[command(after_help = "\
Examples:
  crisol report pardons boe --from 2015 --to 2015
  crisol report signatures boe --by minister
  crisol report signatures boe --minister 'vega soto'
  crisol report signatures boe --all-acts --by office
  crisol report faults boe --by department")]
    Report(ReportArgs),
    /// Check Windows event logs against Sigma rules
    #[command(after_help = "\
Examples:
  crisol detect Security.evtx --rules examples/rules
  crisol detect logs --rules sigma/rules/windows --level high --with text
  crisol detect logs --rules examples/rules --by computer --from 2030-03

A rule file can be one line, such as  regex: (?i)mimikatz")]
    Detect {
        /// Sigma files, or folders of them
        #[arg(long, value_name = "PATH", required = true, num_args = 1..)]
        rules: Vec<PathBuf>,
        /// Only rules of this level or higher: informational, low, medium, high or critical
        #[arg(long, default_value = "informational")]
        level: Level,
        #[command(flatten)]
        survey: SurveyArgs,
    },
    /// List the alerts that `crisol watch` has stored
    #[command(after_help = "\
Examples:
  crisol alerts --level high --from today
  crisol alerts --added-since 24h --by rule")]
    Alerts {
        /// Only alerts of this level or higher: informational, low, medium, high or critical
        #[arg(long, default_value = "informational")]
        level: Level,
        /// The dataset that the watch was given with --into
        #[arg(long, default_value = ALERTS_DATASET)]
        dataset: DatasetName,
        /// List the files that were checked instead
        #[arg(long, conflicts_with_all = ["level", "from", "to", "added_since", "by", "with"])]
        files: bool,
        #[command(flatten)]
        rows: RowArgs,
    },
    /// Store documents, tables or event logs
    #[command(after_help = "\
Examples:
  crisol ingest boe ~/Downloads/boe
  crisol ingest sales sales.xlsx --sheet 2031 --replace
  crisol ingest logs Security.evtx exports/
  crisol ingest notes minutes.txt drafts/ --encoding windows-1252

Documents: .xml, .txt, .md. One whose id is already there replaces the old one.
Tables: .csv, .tsv, .xlsx, .xls, .ods, .jsonl, .json, .geojson, .parquet.
Events: .evtx, .xml, .jsonl, .csv.")]
    Ingest(IngestArgs),
    /// List the datasets
    #[command(after_help = "Example:\n  crisol datasets --format json")]
    Datasets,
    /// Show a dataset's columns, dates, segments and sources
    #[command(after_help = "Example:\n  crisol describe boe")]
    Describe { dataset: DatasetName },
    /// Show what a crawl has recorded of each day
    #[command(after_help = "Examples:\n  crisol days boe 2015-03\n  crisol days boe --format csv")]
    Days {
        dataset: DatasetName,
        /// 2015, 2015-03, 2015-03-14, today or A..B [default: every recorded day]
        #[arg(value_parser = Period::range)]
        period: Option<Period>,
        /// Add the ids of each day's stored documents
        #[arg(long)]
        ids: bool,
    },
    /// Write every document back as a file, byte for byte; any other dataset as Parquet
    #[command(after_help = "Example:\n  crisol export boe backup/    # writes backup/YEAR/ID.xml")]
    Export {
        dataset: DatasetName,
        /// Files of the same names in it are overwritten
        #[arg(value_name = "DIR")]
        folder: PathBuf,
    },
    /// Check every hash of a dataset, rebuild any damaged index, and list a crawl's gaps
    #[command(after_help = "Example:\n  crisol verify boe")]
    Verify {
        dataset: DatasetName,
        /// Delete damaged segments with their documents, so that these can be ingested again
        #[arg(long)]
        drop_damaged: bool,
    },
    /// Merge a dataset's small segments now; ingest does so by itself as they pile up
    #[command(after_help = "Example:\n  crisol compact boe")]
    Compact { dataset: DatasetName },
    /// Lay a table's similar rows side by side, so that filters read less of it
    #[command(after_help = "\
Examples:
  crisol cluster-rows flights --columns carrier,dest,dep_delay
  crisol cluster-rows flights --method ssae

Each row gets one of eight clusters, in a new last column. Rows that are added later get theirs too.")]
    ClusterRows(ClusterRowsArgs),
    /// Delete a dataset
    #[command(after_help = "Example:\n  crisol drop boe --yes")]
    Drop {
        dataset: DatasetName,
        /// Confirm that it is to be deleted for good
        #[arg(long)]
        yes: bool,
    },
}

impl JobCommand {
    pub(crate) fn into_question(self, global: &Global) -> Result<Question> {
        Ok(match self {
            Self::Search(arguments) => Question::Search(arguments.into_search(global)?),
            Self::Report(arguments) => Question::Report(arguments.into_report(global)?),
            Self::Detect { rules, level, survey } => {
                let (source, scope, listing) = survey.into_parts(global.limit, global)?;
                Question::Detect(Detect {
                    source,
                    rules: Rules::Paths(rules),
                    level,
                    scope,
                    listing,
                })
            }
            Self::Alerts { level, dataset, files, rows } => {
                let (scope, listing) = rows.into_parts(global.limit);
                Question::Alerts(Alerts { dataset, level, files, scope, listing })
            }
            Self::Ingest(arguments) => Question::Ingest(arguments.into_ingest(global)?),
            Self::Datasets => Question::Datasets,
            Self::Describe { dataset } => Question::Describe { dataset },
            Self::Days { dataset, period, ids } => Question::Days(Days { dataset, period, ids }),
            Self::Export { dataset, folder } => Question::Export { dataset, folder },
            Self::Verify { dataset, drop_damaged } => Question::Verify { dataset, drop_damaged },
            Self::Compact { dataset } => Question::Compact { dataset },
            Self::ClusterRows(arguments) => Question::ClusterRows(arguments.into()),
            Self::Drop { dataset, yes: true } => Question::Drop { dataset },
            Self::Drop { dataset, yes: false } => {
                return Err(Error::bad_request(format!(
                    "dropping `{dataset}` deletes it for good"
                ))
                .hint("add --yes to go ahead"));
            }
        })
    }
}
