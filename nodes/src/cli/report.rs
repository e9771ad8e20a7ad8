//! The options of `crisol report`.

use clap::{Args, ValueEnum};
use crisol_messages::{Report, ReportKind, Result};

use super::Global;
use super::survey::SurveyArgs;

#[derive(Args)]
pub(crate) struct ReportArgs {
    #[arg(ignore_case = true)]
    report: ReportName,
    /// signatures: only this minister's; part of the name will do, in any case, without accents
    #[arg(long, value_name = "NAME")]
    minister: Option<String>,
    /// signatures: add the orders and resolutions that a minister signs or delegates
    #[arg(long)]
    all_acts: bool,
    #[command(flatten)]
    survey: SurveyArgs,
}

#[derive(Clone, Copy, ValueEnum)]
enum ReportName {
    /// Decrees that grant a pardon, with the person, court and offences
    Pardons,
    /// Letters of naturalisation, with the person
    Nationality,
    /// Royal decrees signed by the monarch, with the countersigning minister
    Signatures,
    /// Documents with an image in place of a table or formula
    Faults,
}

impl ReportArgs {
    pub(super) fn into_report(self, global: &Global) -> Result<Report> {
        let Self { report, minister, all_acts, survey } = self;
        let kind = match report {
            ReportName::Pardons => ReportKind::Pardons,
            ReportName::Nationality => ReportKind::Nationality,
            ReportName::Signatures => ReportKind::Signatures,
            ReportName::Faults => ReportKind::Faults,
        };
        let (source, scope, listing) = survey.into_parts(global.limit, global)?;
        Ok(Report { source, kind, minister, all_acts, scope, listing })
    }
}
