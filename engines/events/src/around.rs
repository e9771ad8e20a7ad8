//! `around`: the events of one computer near a moment.

use std::time::Duration;

use clap::Args;
use crisol_core::{Claim, Context, Engine, Round};
use crisol_messages::codec::AsJson;
use crisol_messages::spelling::{self, Several, Typed};
use crisol_messages::work::Plan;
use crisol_messages::{
    Bound, DatasetKind, DatasetName, Endpoint, Error, Filters, Listing, Payload, Question, Request,
    RequestType, Result, Row, RowKind, Scope, Source, parse_duration, time_of_day,
};
use crisol_survey::{self as survey, Finder, RowLayout, Sink, Step, Survey, Table, event_fields};
use fixedbitset::FixedBitSet;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

const SPAN_USUAL: Duration = Duration::from_secs(120);
const SHOWN: [&str; 4] = ["time", "channel", "event_id", "record_id"];

/// List the events of a computer shortly before and after an alert.
#[derive(Clone, Debug, Args, Serialize, Deserialize, JsonSchema)]
#[command(after_help = "\
Examples:
  crisol around logs PC-ANA.example.org 2030-03-14T08:15:02Z
  crisol around Security.evtx PC-ANA.example.org '2030-03-14 08:15' --span 10m --with CommandLine")]
pub struct Around {
    #[command(flatten)]
    #[serde(rename = "dataset")]
    pub source: Source,
    /// As the alert names it.
    pub computer: String,
    /// The alert's time; with no zone, it is in UTC.
    pub time: String,
    /// How long before and after [default: 2m].
    #[arg(long, value_name = "DURATION", value_parser = parse_duration)]
    #[serde(default, deserialize_with = "spelling::duration", serialize_with = "write_span")]
    #[schemars(with = "Option<Typed>")]
    pub span: Option<Duration>,
    /// The columns or fields to show of each event [default: fields, which is all of its own].
    #[arg(long, value_name = "COLUMN,…")]
    #[serde(default, deserialize_with = "spelling::several")]
    #[schemars(with = "Option<Several>")]
    pub with: Vec<String>,
    #[arg(skip)]
    #[schemars(skip)]
    pub limit: Option<u64>,
}

fn write_span<S: serde::Serializer>(span: &Option<Duration>, json: S) -> Result<S::Ok, S::Error> {
    span.map(|span| span.as_secs_f64()).serialize(json)
}

impl Around {
    fn scope(&self) -> Result<Scope> {
        let [first, last] = time_of_day(&self.time).ok_or_else(|| {
            Error::bad_request(format!("`{:.80}` has no time of day", self.time))
                .hint("after the computer, give the alert's time, as in 2030-03-14T08:15:02Z")
        })??;
        let span = self.span.unwrap_or(SPAN_USUAL);
        let ends = [first.saturating_sub(span), last.saturating_add(span)];
        let [from, to] = ends.map(|end| end.ok().map(Bound::at));
        Ok(Scope { from, to, ..Scope::default() })
    }
}

impl Request for Around {
    const TYPE: RequestType = RequestType::for_readers("around");

    fn dataset(&self) -> Option<&DatasetName> {
        self.source.dataset()
    }

    fn source_mut(&mut self) -> Option<&mut Source> {
        Some(&mut self.source)
    }

    fn complete(&mut self, limit: Option<u64>) -> Result<()> {
        (self.with, self.limit) = (spelling::names(&self.with), limit);
        self.source.check_single().and(self.scope()).map(|_| ())
    }

    fn row_kind(&self) -> RowKind {
        RowKind::Rows
    }
}

pub struct AroundEngine;

impl Engine for AroundEngine {
    fn name(&self) -> &'static str {
        "around"
    }

    fn endpoints(&self) -> Vec<Endpoint> {
        vec![Endpoint::of::<Around>()]
    }

    fn claim(&self, question: &Question) -> Option<Claim> {
        Some(survey::claim(&question.get::<Around>()?.source))
    }

    fn serves(&self, kind: DatasetKind) -> bool {
        kind == DatasetKind::Events
    }

    fn plan(&self, question: &Question, context: &Context) -> Result<Plan> {
        let around @ Around { source, computer, with, limit, .. } = question.claimed()?;
        let with = if with.is_empty() { vec![event_fields::ALL.to_owned()] } else { with.clone() };
        let filters = Filters { filter: vec![format!("computer={computer}")] };
        let asked = (around.scope()?, filters, Listing { by: None, with, limit: *limit });
        survey::plan(asked, source, DatasetKind::Events, context)
    }

    fn prepare(&self, step: Payload, context: Context) -> Result<Box<dyn Round>> {
        let Step::<(Scope, Filters, Listing)> { question, kind, opening } = step.take()?;
        let AsJson((scope, filters, listing)) = question;
        let survey = Survey::new(context, kind, EveryEvent, scope, &listing, opening)?;
        Ok(Box::new(survey.filtered(&filters)?))
    }
}

struct EveryEvent;

impl Finder for EveryEvent {
    fn layout(&self) -> RowLayout {
        RowLayout { shown: SHOWN.map(str::to_owned).to_vec(), ..RowLayout::default() }
    }

    fn needs_text(&self) -> bool {
        false
    }

    fn find(&self, _: &Table, rows: &FixedBitSet, sink: &mut Sink) -> Result<()> {
        rows.ones().try_for_each(|row| sink.hit(row, 0, Row::new))
    }
}
