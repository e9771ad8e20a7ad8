//! `crisol follow run` and `crisol follow test`.

use std::collections::BTreeMap;

use clap::Args;
use crisol_actors::deadline;
use crisol_crawler::{Url, parse_base_url};
use crisol_delivery::{Attempt, Checked, Runner};
use crisol_follow::SearchId;
use crisol_follow::steps::SearchView;
use crisol_messages::ColumnType::{Integer, List, Text};
use crisol_messages::{Answer, Column, DatasetName, Error, Result, Value, Warning};

use super::sending::SendingArgs;
use crate::commands::crawl::{parse_rate, show};
use crate::exit::exit_of;
use crate::output::{Format, print_note, print_table};
use crate::progress::ProgressBar;
use crate::{Exit, Global, Session};

const NAMED_FAILURES_MAX: usize = 5;

/// Check every standing search against what is new, and deliver the matches
#[derive(Args)]
#[command(
    after_help = "It exits with 3 if something could not be crawled, checked or delivered. The next run tries again."
)]
pub(crate) struct RunArgs {
    /// First crawl the datasets that are followed, up to today
    #[arg(long)]
    crawl: bool,
    /// For the crawl: the publisher's site, or a mirror of it
    #[arg(long, value_name = "URL", env = "CRISOL_BASE_URL", value_parser = parse_base_url)]
    base_url: Option<Url>,
    /// For the crawl: requests a second
    #[arg(long, value_name = "PER_SECOND", value_parser = parse_rate)]
    rate: Option<f64>,
    #[command(flatten)]
    sending: SendingArgs,
}

/// What a pass has done. A step that fails does not stop the others.
#[derive(Default)]
struct Pass {
    checked: Vec<Checked>,
    attempts: Vec<Attempt>,
    warnings: Vec<Warning>,
    failures: Vec<String>,
}

/// Of one search.
#[derive(Default)]
struct News {
    matches: u64,
    sent: Vec<String>,
    failed: Vec<String>,
}

pub(super) fn run(arguments: RunArgs, global: &Global) -> Result<Exit> {
    let session = Session::open_for_many(global)?;
    let runner = arguments.sending.runner(&session, global)?;
    let mut pass = Pass::default();
    let has_searches = session.block_on(async {
        let statuses = runner.following.statuses().await?;
        let datasets = Vec::from_iter(statuses.into_iter().map(|status| status.dataset));
        for dataset in &datasets {
            if arguments.crawl
                && let Err(error) = pass.crawl(&runner, dataset, &arguments, global).await
            {
                pass.failures.push(format!("the crawl of `{dataset}` failed: {}", error.message));
            }
            match runner.check(dataset).await {
                Ok(checked) => pass.checked.extend(checked),
                Err(error) => {
                    pass.failures.push(format!("`{dataset}` cannot be checked: {}", error.message))
                }
            }
        }
        pass.attempts = runner.deliver(datasets.clone(), false).await?;
        for status in runner.following.statuses().await? {
            let trouble = status
                .trouble
                .map(|it| format!("matches may be missing: {}", it.describe(&status.dataset)));
            pass.warnings.extend(trouble.map(|it| Warning::new("matches_may_be_missing", it)));
        }
        Ok::<_, Error>(!datasets.is_empty())
    })?;
    drop(session);
    let answer = pass.into_answer();
    print_table(&answer, global.format)?;
    if answer.total == 0 && answer.failure.is_none() && global.format == Format::Table {
        print_note(if has_searches {
            "no new matches"
        } else {
            "no standing search is running; `crisol follow add` makes one"
        });
    }
    Ok(exit_of(&answer))
}

pub(super) fn test(
    view: &SearchView,
    runner: &Runner,
    session: &Session,
    global: &Global,
) -> Result<Exit> {
    if view.search.channels.is_empty() {
        return Err(Error::bad_request(format!(
            "`{}` has no address and no webhook",
            view.search.name
        ))
        .hint("add it again with --replace, and --mail or --webhook"));
    }
    let answer =
        Pass { attempts: session.block_on(runner.test(view)), ..Pass::default() }.into_answer();
    print_table(&answer, global.format).map(|()| exit_of(&answer))
}

impl Pass {
    async fn crawl(
        &mut self,
        runner: &Runner,
        dataset: &DatasetName,
        arguments: &RunArgs,
        global: &Global,
    ) -> Result<()> {
        let Some(mut settings) =
            runner.start_crawl(dataset, false, arguments.base_url.clone()).await?
        else {
            let message = format!("`{dataset}` was not filled by a crawl, so it is not crawled");
            self.warnings.push(Warning::new("not_crawled", message));
            return Ok(());
        };
        settings.rate = arguments.rate.unwrap_or(settings.rate);
        let mut bar = ProgressBar::default();
        let stop = deadline(global.options.timeout);
        let answer = runner.crawl(settings, stop, |progress| show(&mut bar, progress)).await?;
        self.warnings.extend(answer.warnings);
        answer.failure.map_or(Ok(()), Err)
    }

    /// A row for each search that had news or sent a message.
    fn into_answer(mut self) -> Answer {
        let mut searches: BTreeMap<(String, SearchId), News> = BTreeMap::new();
        for (id, name, count) in self.checked {
            searches.entry((name, id)).or_default().matches = count;
        }
        for attempt in self.attempts {
            self.failures.extend(attempt.describe_failure());
            let News { sent, failed, .. } =
                searches.entry((attempt.name, attempt.search)).or_default();
            if attempt.failure.is_some() { failed } else { sent }
                .push(attempt.recipient.to_string());
        }
        let row = |((name, _), News { matches, sent, failed })| {
            vec![Value::Text(name), matches.into(), sent.into(), failed.into()]
        };
        let columns =
            [("search", Text), ("new_matches", Integer), ("delivered_to", List), ("failed", List)];
        let others = self.failures.len().saturating_sub(NAMED_FAILURES_MAX);
        self.failures.truncate(NAMED_FAILURES_MAX);
        self.failures.extend((others > 0).then(|| format!("and {others} more")));
        let failure = Error::unavailable(self.failures.join("; "))
            .hint("nothing is lost: the next `crisol follow run` tries again");
        Answer {
            warnings: self.warnings,
            failure: (!self.failures.is_empty()).then_some(failure),
            ..Answer::table(Column::list(&columns), searches.into_iter().map(row).collect())
        }
    }
}
