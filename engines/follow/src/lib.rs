//! Standing searches: what they look for, what they have found, and what their channels are owed.
//!
//! All of it is one dataset, so it is as durable as any other, in a folder or on a cluster. Sending is
//! left to a client, `crisol-delivery`.
//!
//! Internal to Crisol: it has no stable API.

mod add;
mod change;
mod check;
mod health;
mod listing;
mod matches;
mod outbox;
mod overview;
mod recorder;
mod request;
mod search;
mod state;
pub mod steps;

use crisol_core::{Claim, Context, Engine, Round, Unscattered, segment_units};
use crisol_messages::codec::AsJson;
use crisol_messages::work::{Outcome, Plan};
use crisol_messages::{DatasetName, Endpoint, Error, Payload, Question, Result};
use crisol_store::{Intent, in_microseconds};
use crisol_survey::many::Compile;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

pub use self::add::parse_address;
pub use self::matches::{Field, Match};
pub use self::request::{
    AddSearches, Change, ChangeSearch, Channels, ListMatches, ListSearches, Named, NewSearch,
    SearchOptions, TakeStep,
};
pub use self::search::{
    Channel, Every, Language, MatchKind, Query, Recipient, Search, SearchId, Target,
};
pub use self::state::Lease;
use self::steps::{Selection, Step, reply};

pub struct FollowEngine {
    pub compile: Compile,
}

#[derive(Clone, Serialize, Deserialize)]
enum Job {
    Add(AddSearches),
    List(ListSearches),
    Matches(ListMatches),
    Change(ChangeSearch),
    Step(Step),
}

impl Job {
    fn of(question: &Question) -> Option<Self> {
        (question.get().cloned().map(Self::Add))
            .or_else(|| question.get().cloned().map(Self::List))
            .or_else(|| question.get().cloned().map(Self::Matches))
            .or_else(|| question.get().cloned().map(Self::Change))
            .or_else(|| question.get().map(|TakeStep { step }| Self::Step(step.clone())))
    }

    /// For a job with nothing to scatter.
    fn run(&self, context: &Context, compile: Compile, now: Timestamp) -> Result<Outcome> {
        let step = match self {
            Self::Add(request) => return add::add(context, compile, request, now),
            Self::Change(request) => return change::change(context, request),
            Self::List(ListSearches { owner }) => {
                let selection = owner.clone().map_or(Selection::All, Selection::Owner);
                return Ok(overview::table(&overview::views(context, &selection, now)?).into());
            }
            Self::Matches(_) => None,
            Self::Step(step) => Some(step),
        };
        match step {
            Some(Step::Status) => reply(overview::statuses(context, now)?).map(Outcome::from),
            Some(Step::Describe(which)) => {
                reply(overview::views(context, which, now)?).map(Outcome::from)
            }
            Some(Step::Claim(claim)) => outbox::claim(context, claim, now),
            Some(Step::Report { pass, results }) => outbox::report(context, *pass, results, now),
            Some(Step::MarkRead { search, count }) => change::mark_read(context, *search, *count),
            Some(Step::Unsubscribe { address, from }) => {
                change::unsubscribe(context, address, from)
            }
            Some(Step::Readdress { owner, from, to }) => {
                change::readdress(context, owner, from, to)
            }
            Some(Step::RemoveOwner(owner)) => change::remove_owner(context, owner),
            Some(Step::StartCrawl { dataset, only_if_due }) => {
                change::start_crawl(context, dataset, *only_if_due, now)
            }
            Some(Step::EndCrawl { dataset, failure }) => change::note(context, dataset, |it| {
                it.has_crawl_succeeded = failure.is_none();
                it.crawl_failure = failure.clone().map(|cause| (now, cause));
            }),
            Some(Step::SetDailyCrawl { dataset, is_on }) => change::note(context, dataset, |it| {
                it.daily_since = it.daily_since.or(Some(now)).filter(|_| *is_on);
            }),
            Some(Step::CheckFailed(dataset, cause)) => {
                change::note(context, dataset, |it| it.check_failure = Some(cause.clone()))
            }
            None | Some(Step::Check(_) | Step::Fetch { .. }) => {
                Err(Error::internal("it has tasks"))
            }
        }
    }
}

impl Engine for FollowEngine {
    fn name(&self) -> &'static str {
        "follow"
    }

    fn endpoints(&self) -> Vec<Endpoint> {
        vec![
            Endpoint::without_command::<AddSearches>(),
            Endpoint::without_command::<ListSearches>(),
            Endpoint::without_command::<ListMatches>(),
            Endpoint::without_command::<ChangeSearch>(),
            Endpoint::without_command::<TakeStep>(),
        ]
    }

    fn claim(&self, question: &Question) -> Option<Claim> {
        let own = |intent| (DatasetName::of_searches(), intent);
        Some(match Job::of(question)? {
            Job::List(_) | Job::Step(Step::Status | Step::Describe(_)) => Vec::new(),
            Job::Matches(_) | Job::Step(Step::Fetch { .. }) => vec![own(Intent::Use)],
            Job::Add(_) | Job::Step(Step::SetDailyCrawl { .. }) => vec![own(Intent::Create)],
            Job::Step(Step::Check(followed)) => vec![own(Intent::Change), (followed, Intent::Use)],
            Job::Change(_) | Job::Step(_) => vec![own(Intent::Change)],
        })
    }

    fn plan(&self, question: &Question, context: &Context) -> Result<Plan> {
        let job =
            Job::of(question).ok_or_else(|| Error::internal("not about standing searches"))?;
        let units = match &job {
            Job::Step(Step::Check(_)) => check::units(context)?,
            Job::Matches(_) | Job::Step(Step::Fetch { .. }) => {
                segment_units(context.dataset()?, |it| it)
            }
            _ => Vec::new(),
        };
        let step = Payload::new(AsJson((job, in_microseconds(Timestamp::now()))));
        Ok(Plan { step, units, activity: "following".to_owned() })
    }

    fn prepare(&self, step: Payload, context: Context) -> Result<Box<dyn Round>> {
        let (AsJson::<(Job, Timestamp)>((job, now)), compile) = (step.take()?, self.compile);
        Ok(match job {
            Job::Step(Step::Check(_)) => Box::new(check::Check::new(context, compile, now)?),
            Job::Step(Step::Fetch { batches, by_run }) => {
                Box::new(listing::Fetch::new(context, batches, by_run))
            }
            Job::Matches(request) => Box::new(listing::Listing::new(context, &request)?),
            job => Box::new(Unscattered(move || job.run(&context, compile, now))),
        })
    }
}
