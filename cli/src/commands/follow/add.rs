//! `crisol follow add`.

use std::path::PathBuf;

use clap::Args;
use crisol_delivery::{Following, PREVIEW_DAYS, Preview};
use crisol_follow::{AddSearches, Channels, Every, Language, Named, NewSearch, SearchOptions};
use crisol_messages::ColumnType::Integer;
use crisol_messages::{Column, Error, Reading, Result, Warning};
use crisol_service::requests::endpoints;

use super::sending::ConsoleArgs;
use super::show::{secrets, view};
use crate::commands::screen::read_list;
use crate::output::{Format, counted, print_note, print_table};
use crate::{Exit, Global, Session};

/// Add a standing search, which starts from now
#[derive(Args)]
#[command(override_usage = "crisol follow add [OPTIONS] <NAME> <QUERY> <DATASET>
       crisol follow add [OPTIONS] <NAME> --names <LIST> <DATASET>")]
pub(crate) struct AddArgs {
    /// What to call it
    name: String,
    /// Words and "phrases", as in `crisol find`
    #[arg(allow_hyphen_values = true)]
    query: String,
    /// A dataset of documents
    dataset: Option<String>,
    /// In place of a query: a list of people or companies, as in `crisol screen`; it is read now
    #[arg(long, value_name = "LIST", conflicts_with_all = ["regex", "exact"])]
    names: Option<PathBuf>,
    /// The list's column of names, or several to join
    #[arg(long, value_name = "NAME,…", requires = "names")]
    column: Option<String>,
    /// The list's encoding, such as windows-1252 [default: UTF-8]
    #[arg(long, value_name = "NAME", requires = "names")]
    encoding: Option<String>,
    #[command(flatten)]
    options: SearchOptions,
    #[command(flatten)]
    channels: Channels,
    /// Change the search of that name; it keeps its matches, and its recipients unless you name others
    #[arg(long)]
    replace: bool,
    /// With --replace: take all its addresses and webhooks off
    #[arg(long, requires = "replace", conflicts_with_all = ["mail", "webhook"])]
    no_recipients: bool,
    /// Make it the search of this user of the console
    #[arg(long, value_name = "USER")]
    owner: Option<String>,
    #[command(flatten)]
    console: ConsoleArgs,
}

pub(super) fn run(arguments: AddArgs, global: &Global) -> Result<Exit> {
    let AddArgs { name, options, channels, replace, column, encoding, .. } = arguments;
    let owner = arguments.owner.map(|owner| owner.to_lowercase());
    let (query, dataset, (names, mut warnings)) = match (arguments.names, arguments.dataset) {
        (None, Some(dataset)) => (Some(arguments.query), dataset, Default::default()),
        (Some(list), None) => {
            let reading = Reading { encoding, ..Reading::default() };
            (None, arguments.query, read_list(&list, column.as_deref(), reading, global)?)
        }
        _ => {
            return Err(Error::bad_request(
                "a standing search needs a name, a query or --names, and a dataset",
            )
            .hint("write it as: crisol follow add grants 'beca comedor' boe"));
        }
    };
    let named = Named { name: name.clone(), owner: owner.clone() };
    let dataset = dataset.parse()?;
    let mut new = NewSearch {
        name,
        id: None,
        owner,
        dataset,
        query,
        names,
        alerts: false,
        options,
        channels,
    };
    let session = Session::open(global)?;
    let following = Following { service: session.service.clone() };
    let endpoints = endpoints(&(global.registry)());
    let preview =
        session.block_on(following.preview(&endpoints, &new.dataset, &new.to_query()?))?;
    if replace && let Ok(before) = view(&session, named.clone()) {
        if new.channels.is_empty() && !arguments.no_recipients {
            let kept = Channels::of(&before.search);
            let every = Some(new.channels.every).filter(|it| *it != Every::default());
            let language = Some(new.channels.language).filter(|it| *it != Language::default());
            new.channels = Channels {
                every: every.unwrap_or(kept.every),
                language: language.unwrap_or(kept.language),
                ..kept
            };
        }
        session.block_on(following.catch_up(&before.search.dataset))?;
    }
    if new.query.as_ref().is_some_and(|it| it.trim().is_empty()) && new.options.filter.is_empty() {
        warnings.push(Warning::new(
            "query_without_words",
            "the query is empty, so every new document will match",
        ));
    }
    session.ask_for_rows(AddSearches { searches: vec![new], replace })?;

    let view = view(&session, named)?;
    let mut answer = secrets(&view, &arguments.console.console_url);
    answer.searched = preview.searched;
    answer
        .columns
        .extend(Column::list(&[("last_30_days", Integer), ("days_with_matches", Integer)]));
    answer.slots = (0..answer.columns.len()).collect();
    answer.rows.inline[0].extend([preview.matches.into(), preview.days.into()]);
    let trouble = view.trouble.map(|it| it.describe(&view.search.dataset));
    warnings.extend(trouble.map(|it| Warning::new("matches_may_be_missing", it)));
    answer.warnings = [warnings, preview.warnings.clone()].concat();
    print_table(&answer, global.format)?;
    if global.format == Format::Table {
        print_note(&describe(&preview));
        let recipients =
            Vec::from_iter(view.search.channels.iter().map(|it| it.recipient.to_string()));
        print_note(&match &recipients[..] {
            [] => "nobody is sent its matches; --mail and --webhook name recipients".to_owned(),
            _ => format!(
                "its matches go to {}, once a {}",
                recipients.join(", "),
                view.search.every.name()
            ),
        });
        print_note(
            "it finds what is stored from now on, whenever `crisol follow run` or `crisol serve` runs",
        );
    }
    Ok(Exit::Done)
}

fn describe(Preview { matches, days, searched, .. }: &Preview) -> String {
    if *searched == 0 {
        return format!("no document of the last {PREVIEW_DAYS} days was there to try it on");
    }
    format!(
        "in the last {PREVIEW_DAYS} days it would have had {}, on {}",
        counted(*matches, "match", "matches"),
        counted(*days, "day", "days")
    )
}
