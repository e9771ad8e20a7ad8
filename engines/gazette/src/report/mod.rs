//! The reports. They read columns derived at ingestion, and never the text.

mod acts;
mod changes;
mod gazettes;
mod rows;
mod spellings;
mod totals;

use std::marker::PhantomData;

use crisol_core::{Claim, Context, Engine, Registry, Round};
use crisol_gazettes::reports::{Appointment, Award, Reference};
use crisol_messages::codec::AsJson;
use crisol_messages::work::Plan;
use crisol_messages::{DatasetKind, Endpoint, Filters, Listing, Payload, Question, Result};
use crisol_survey::{self as survey, Finder, Opening, Step, Survey};

use self::acts::ActFinder;
use self::changes::{ActResolver, Acts, ChangeFinder};
pub(crate) use self::rows::ReportRow;
use self::rows::RowFinder;
use self::totals::TotalFinder;
use crate::request::{Report, ReportKind};

pub struct ReportEngine;

impl Engine for ReportEngine {
    fn name(&self) -> &'static str {
        "report"
    }

    fn endpoints(&self) -> Vec<Endpoint> {
        vec![Endpoint::of::<Report>()]
    }

    fn claim(&self, question: &Question) -> Option<Claim> {
        let report = question.get::<Report>()?;
        Some(survey::claim(&report.source))
    }

    fn serves(&self, kind: DatasetKind) -> bool {
        kind == DatasetKind::Documents
    }

    fn cache_key(&self, question: &Question, _: &Registry) -> Option<Vec<u8>> {
        let report = question.get::<Report>()?;
        survey::cache_key(report, &report.source)
    }

    fn plan(&self, question: &Question, context: &Context) -> Result<Plan> {
        let report = question.claimed::<Report>()?;
        survey::plan(
            (report.clone(), None::<Acts>),
            &report.source,
            DatasetKind::Documents,
            context,
        )
    }

    fn prepare(&self, step: Payload, context: Context) -> Result<Box<dyn Round>> {
        let Step::<(Report, Option<Acts>)> {
            question: AsJson((mut report, acts)),
            mut opening,
            ..
        } = step.take()?;
        let (gazettes, warning) = gazettes::of(&report, &context)?;
        opening.tally.warnings.extend(warning.into_iter().chain(acts::advice(&report)));
        if let Some(typed) = report.changes.clone() {
            let gazette = gazettes[0];
            return match acts {
                Some(acts) => {
                    round(ChangeFinder::new(acts, typed, gazette), report, opening, context)
                }
                None => {
                    let everything = Report {
                        listing: Listing::default(),
                        filters: Filters::default(),
                        ..report.clone()
                    };
                    round(ActResolver { report, typed, gazette }, everything, opening, context)
                }
            };
        }
        let totals =
            report.listing.by.as_deref().and_then(|by| TotalFinder::by(by, report.listing.limit));
        match (report.kind, totals) {
            (ReportKind::Awards, Some(totals)) => {
                report.listing = Listing::default();
                round(totals, report, opening, context)
            }
            (ReportKind::Awards, None) => {
                round(RowFinder::<Award>(PhantomData), report, opening, context)
            }
            (ReportKind::Appointments, _) => {
                round(RowFinder::<Appointment>(PhantomData), report, opening, context)
            }
            (ReportKind::References, _) => {
                round(RowFinder::<Reference>(PhantomData), report, opening, context)
            }
            _ => round(ActFinder::new(&report, &gazettes)?, report, opening, context),
        }
    }
}

fn round(
    finder: impl Finder + 'static,
    report: Report,
    opening: Opening,
    context: Context,
) -> Result<Box<dyn Round>> {
    let survey = Survey::new(
        context,
        DatasetKind::Documents,
        finder,
        report.scope,
        &report.listing,
        opening,
    )?;
    Ok(Box::new(survey.filtered(&report.filters)?))
}
