//! What a query carries from one round to the next, and laying out a round's tasks.

use std::sync::{Arc, OnceLock};

use crisol_core::{Context, unit_over};
use crisol_fusion::Tally;
use crisol_messages::codec::AsJson;
use crisol_messages::work::Plan;
use crisol_messages::{Error, Payload, Result};
use crisol_store::SegmentInfo;
use crisol_survey::event_fields;
use serde::{Deserialize, Serialize};

use crate::errors::unknown_column;
use crate::request::Sql;
use crate::session::Session;
use crate::settings::Settings;
use crate::stages::{self, Results, Stage};
use crate::tables::{Node, has_events};
use crate::text_order;

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Step {
    pub(crate) sql: AsJson<Sql>,
    pub(crate) settings: Settings,
    pub(crate) fingerprint: u64,
    /// How many stages have run. If the next is for workers, it is this round's.
    pub(crate) done: usize,
    pub(crate) results: Results,
    pub(crate) tally: Tally,
    /// Spares a process that has it the planning of each round.
    #[serde(skip)]
    pub(crate) session: Arc<OnceLock<Result<Session>>>,
}

pub(crate) fn start(sql: &Sql, mut settings: Settings, context: &Context) -> Result<Plan> {
    // A name is taken for an event's field only where it means nothing else, and some event has it.
    let session = loop {
        let error = match Session::new(sql, &settings, context) {
            Ok(session) => break session,
            Err(error) => error,
        };
        let name = unknown_column(&error).map(str::to_owned);
        match name.filter(|name| !settings.event_fields.contains(name)) {
            Some(name) if is_event_field(&name, context)? => settings.event_fields.push(name),
            _ => return Err(error),
        }
    };
    text_order::check_all(&session.ordered)?;
    let (plan, explains) = (session.plan()?, session.explains);
    let step = Step {
        sql: AsJson(Sql { attached: Default::default(), ..sql.clone() }),
        settings,
        fingerprint: stages::fingerprint(&plan),
        done: 0,
        results: Results::new(),
        tally: Tally::default(),
        session: Arc::new(Ok(session).into()),
    };
    round(step, &plan, stages::stages(&plan).first().filter(|_| !explains))
}

fn is_event_field(name: &str, context: &Context) -> Result<bool> {
    for dataset in context.datasets.iter().filter(|it| it.manifest().is_some_and(has_events)) {
        if event_fields::is_in(dataset, name)? {
            return Ok(true);
        }
    }
    Ok(false)
}

pub(crate) fn round(step: Step, plan: &Node, stage: Option<&Stage>) -> Result<Plan> {
    let mut units = Vec::new();
    if let Some(Stage::Scatter(path)) = stage {
        let unit = |(place, share): (usize, &Vec<SegmentInfo>)| unit_over(share, place);
        units.extend(shares(stages::at(plan, path)?, &step.settings)?.iter().enumerate().map(unit));
    }
    Ok(Plan { step: Payload::new(step), units, activity: "querying".to_owned() })
}

/// What each task of a stage reads. Each makes a table of its groups, so fewer tasks are less work;
/// but on a cluster, a segment goes to the node that has it.
pub(crate) fn shares(stage: &Node, settings: &Settings) -> Result<Vec<Vec<SegmentInfo>>> {
    let input = stages::reduced(stage);
    let (scan, _) = stages::pipeline(input.unwrap_or(stage))
        .ok_or_else(|| Error::internal("a stage has no scan"))?;
    Ok(scan.shares(settings.local_cores.filter(|_| input.is_some())))
}
