//! The reports. They read columns derived at ingestion, and never the text.

mod acts;
mod changes;
mod rows;
mod spellings;
mod totals;

use std::marker::PhantomData;

use crisol_core::{Claim, Context, Engine, Registry, Round};
use crisol_fusion::Tally;
use crisol_gazettes::reports::{Appointment, Award, Reference};
use crisol_messages::codec::AsJson;
use crisol_messages::work::Plan;
use crisol_messages::{DatasetKind, Endpoint, Error, Filters, Listing, Payload, Question, Result};
use crisol_survey::{self as survey, Finder, Step, Survey};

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
        let gazette = crisol_days::gazette_of(context.manifest().ok())?;
        if !gazette.reports().contains(&report.kind.name().as_str()) {
            let message = format!("`{}` has no {} report", gazette.name(), report.kind.name());
            return Err(Error::bad_request(message));
        }
        survey::plan(
            (report.clone(), None::<Acts>),
            &report.source,
            DatasetKind::Documents,
            context,
        )
    }

    fn prepare(&self, step: Payload, context: Context) -> Result<Box<dyn Round>> {
        let Step::<(Report, Option<Acts>)> {
            question: AsJson((mut report, acts)), mut tally, ..
        } = step.take()?;
        tally.warnings.extend(acts::advice(&report));
        if let Some(typed) = report.changes.clone() {
            let gazette = crisol_days::gazette_of(context.manifest().ok())?;
            return match acts {
                Some(acts) => {
                    round(ChangeFinder::new(acts, typed, gazette), report, tally, context)
                }
                None => {
                    let everything = Report {
                        listing: Listing::default(),
                        filters: Filters::default(),
                        ..report.clone()
                    };
                    round(ActResolver { report, typed, gazette }, everything, tally, context)
                }
            };
        }
        let totals =
            report.listing.by.as_deref().and_then(|by| TotalFinder::by(by, report.listing.limit));
        match (report.kind, totals) {
            (ReportKind::Awards, Some(totals)) => {
                report.listing = Listing::default();
                round(totals, report, tally, context)
            }
            (ReportKind::Awards, None) => {
                round(RowFinder::<Award>(PhantomData), report, tally, context)
            }
            (ReportKind::Appointments, _) => {
                round(RowFinder::<Appointment>(PhantomData), report, tally, context)
            }
            (ReportKind::References, _) => {
                round(RowFinder::<Reference>(PhantomData), report, tally, context)
            }
            _ => round(ActFinder::new(&report)?, report, tally, context),
        }
    }
}

fn round(
    finder: impl Finder + 'static,
    report: Report,
    tally: Tally,
    context: Context,
) -> Result<Box<dyn Round>> {
    let survey =
        Survey::new(context, DatasetKind::Documents, finder, report.scope, &report.listing, tally)?;
    Ok(Box::new(survey.filtered(&report.filters)?))
}
