//! `crisol follow`: standing searches.

mod add;
mod run;
mod sending;
mod show;

use clap::Subcommand;
use crisol_delivery::Following;
use crisol_follow::steps::{Selection, Step};
use crisol_follow::{Change, ChangeSearch, ListMatches, ListSearches, Named};
use crisol_messages::ColumnType::Text;
use crisol_messages::{Answer, Column, Error, Question, Result};

use self::add::AddArgs;
use self::run::RunArgs;
use self::sending::ConsoleArgs;
pub(super) use self::sending::SendingArgs;
use self::show::{secrets, view};
use crate::output::print_table;
use crate::{Exit, Global, Session};

/// Keep searches standing, and be told when something new matches
#[derive(Subcommand)]
#[command(after_help = "\
Examples:
  crisol follow add grants 'beca comedor' boe --mail ana@example.org
  crisol follow add suppliers --names suppliers.xlsx boe --every week --mail ana@example.org
  crisol follow run --crawl --smtp smtps://… --mail-from gazette@example.org
  crisol follow matches grants")]
pub(super) enum FollowAction {
    Add(AddArgs),
    List(ListSearches),
    Matches(ListMatches),
    Run(RunArgs),
    /// Send each channel of a standing search a sample
    Test {
        #[command(flatten)]
        search: Named,
        #[command(flatten)]
        sending: SendingArgs,
    },
    /// Show the address of a standing search's feed, and the secret that signs its webhooks
    Show {
        #[command(flatten)]
        search: Named,
        #[command(flatten)]
        console: ConsoleArgs,
    },
    /// Stop checking a standing search for now
    Pause(Named),
    /// Go on with a standing search, from where it was paused
    Resume(Named),
    /// Delete a standing search and its matches
    Remove(Named),
    /// Stop sending mail to an address
    Unsubscribe {
        address: String,
        /// Only from this standing search [default: from all]
        name: Option<String>,
        /// The user of the console whose search it is
        #[arg(long, value_name = "USER", requires = "name")]
        owner: Option<String>,
    },
}

pub(super) fn run(action: FollowAction, global: Global) -> Result<Exit> {
    let ask = |question| Session::open(&global)?.ask_and_print(question);
    let change = |search, change| ask(ChangeSearch { search, change }.into());
    match action {
        FollowAction::Add(arguments) => add::run(arguments, &global),
        FollowAction::Run(arguments) => run::run(arguments, &global),
        FollowAction::List(list) => ask(list.into()),
        FollowAction::Matches(list) => ask(Question::checked(list, &global.options)?),
        FollowAction::Pause(search) => change(search, Change::Pause),
        FollowAction::Resume(search) => change(search, Change::Resume),
        FollowAction::Remove(search) => change(search, Change::Remove),
        FollowAction::Test { search, sending } => {
            let session = Session::open_for_many(&global)?;
            run::test(
                &view(&session, search)?,
                &sending.runner(&session, &global)?,
                &session,
                &global,
            )
        }
        FollowAction::Show { search, console } => {
            let view = view(&Session::open(&global)?, search)?;
            print_table(&secrets(&view, &console.console_url), global.format).map(|()| Exit::Done)
        }
        FollowAction::Unsubscribe { address, name, owner } => {
            let from = name.map_or(Selection::All, |name| Selection::Named { name, owner });
            unsubscribe(address, from, &global)
        }
    }
}

fn unsubscribe(address: String, from: Selection, global: &Global) -> Result<Exit> {
    let session = Session::open(global)?;
    let following = Following { service: session.service.clone() };
    let step = Step::Unsubscribe { address: address.clone(), from };
    let names: Vec<String> = session.block_on(following.step(step))?;
    if names.is_empty() {
        return Err(Error::bad_request(format!("{address} is not subscribed"))
            .hint("`crisol follow list` has the addresses"));
    }
    let rows = names.into_iter().map(|name| vec![name.into()]).collect();
    let answer = Answer::table(vec![Column::new("unsubscribed_from", Text)], rows);
    print_table(&answer, global.format).map(|()| Exit::Done)
}
