//! `crisol crawl`: its options, its progress bar, and where it stores.

use std::sync::atomic::{AtomicI32, Ordering};
use std::time::Duration;

use clap::Args;
use crisol_actors::deadline;
use crisol_crawler::{CrawlProgress, ServiceClient, Settings, Url, crawl, parse_base_url};
use crisol_gazettes::{self as gazettes, Publisher};
use crisol_messages::crawl::Sections;
use crisol_messages::{DatasetName, Error, ErrorCode, Period, Result, parse_duration};
use crisol_service::{Caller, stop_signal};

use crate::exit::exit_of;
use crate::output::{counted, print_table};
use crate::progress::ProgressBar;
use crate::{Exit, Global, Session};

const RATE_MIN: f64 = 0.001;
const PATIENCE_MAX: Duration = Duration::from_secs(3600);

/// Download the gazette of a period, or what is missing of it, and store it
#[derive(Args)]
#[command(after_help = "\
Examples:
  crisol crawl 2015
  crisol crawl 2024-11..2025-02 --section 1,3
  crisol crawl 2024-03 --gazette us-fr
  crisol crawl today    # from a daily timer; it also catches up on the last days

Stop it at any time: running it again goes on from there. It exits with 3 if it leaves gaps.")]
pub(super) struct CrawlArgs {
    /// 2015, 2015-03, 2015-03-14, today, or A..B with both ends included
    period: String,
    /// Which gazette to fetch; `crisol gazettes` lists them
    #[arg(long, value_name = "NAME", default_value = gazettes::DEFAULT.name())]
    gazette: String,
    /// The dataset, which is created if need be [default: the gazette's name]
    #[arg(long, value_name = "DATASET")]
    into: Option<DatasetName>,
    #[arg(long, value_name = "CODE,…", value_delimiter = ',')]
    #[arg(help = format!("Only these sections: {}", for_each(|it| it.sections().join(", "))))]
    section: Vec<String>,
    /// Fetch everything again, and replace what has changed
    #[arg(long)]
    refresh: bool,
    #[arg(long, value_name = "URL", env = "CRISOL_BASE_URL", value_parser = parse_base_url)]
    #[arg(help = format!(
        "The publisher's site, or a mirror of it [default: {}]",
        for_each(|it| it.site().to_owned())
    ))]
    base_url: Option<Url>,
    #[arg(long, value_name = "PER_SECOND", value_parser = parse_rate)]
    #[arg(help = format!(
        "Requests a second; `inf` for no limit, on a server of your own [default: {}]",
        for_each(|it| it.polite_rate().to_string())
    ))]
    rate: Option<f64>,
    /// How often to ask again after a 429, a 5xx or a fault of the network
    #[arg(long, value_name = "N", default_value = "4")]
    #[arg(value_parser = clap::value_parser!(u32).range(0..=20))]
    retries: u32,
    /// How long the site may be silent; a whole reply may take eight times that
    #[arg(long, value_name = "TIME", default_value = "15s", value_parser = parse_duration)]
    patience: Duration,
}

impl CrawlArgs {
    fn into_settings(self) -> Result<Settings> {
        let gazette = gazettes::named(&self.gazette)?;
        let period = Period::range_in(&self.period, gazette.time_zone())?;
        let dataset = self.into.map_or_else(|| gazette.dataset().parse(), Ok)?;
        let usual = Settings::usual(gazette, dataset, period, self.base_url)?;
        let sections = self.section.iter().map(|typed| parse_section(typed, usual.publisher));
        Ok(Settings {
            sections: Sections(sections.collect::<Result<_>>()?),
            refresh: self.refresh,
            rate: self.rate.unwrap_or(usual.rate),
            retries: self.retries,
            patience: self.patience.min(PATIENCE_MAX),
            ..usual
        })
    }
}

/// For help: what each gazette's publisher has.
fn for_each(fact: fn(&dyn Publisher) -> String) -> String {
    let facts = gazettes::ALL.iter().filter_map(|gazette| {
        Some(format!("{} for {}", fact(gazette.publisher()?), gazette.name()))
    });
    Vec::from_iter(facts).join("; ")
}

fn parse_section(typed: &str, publisher: &dyn Publisher) -> Result<String> {
    let code = publisher.section_code(typed);
    publisher.sections().contains(&code.as_str()).then_some(code).ok_or_else(|| {
        Error::bad_request(format!("`{typed}` is not a section of the gazette"))
            .hint(format!("choose among {}", publisher.sections().join(", ")))
    })
}

pub(super) fn parse_rate(text: &str) -> Result<f64> {
    text.parse().ok().filter(|rate| *rate >= RATE_MIN).ok_or_else(|| {
        Error::bad_request("it is not a rate").hint("write a number such as 2 or 0.5, or `inf`")
    })
}

pub(super) fn run(arguments: CrawlArgs, global: Global) -> Result<Exit> {
    let settings = arguments.into_settings()?;
    let how_to_go_on = settings.how_to_go_on();
    let session = Session::open_for_many(&global)?;
    let (mut bar, signal) = (ProgressBar::default(), AtomicI32::new(0));
    let answer = session.block_on(async {
        let stopped = stop_signal()?;
        let stop = async {
            tokio::select! {
                error = deadline(global.options.timeout) => error.hint(how_to_go_on),
                number = stopped => {
                    signal.store(number, Ordering::Relaxed);
                    leave_at_the_next_signal();
                    Error::new(ErrorCode::Cancelled, "the crawl was interrupted")
                        .hint(how_to_go_on)
                }
            }
        };
        let client = ServiceClient {
            service: session.service.clone(),
            caller: Caller::owner(),
            priority: global.options.priority,
        };
        crawl(settings, client, stop, |progress| show(&mut bar, progress)).await
    })?;
    drop((bar, session));
    print_table(&answer, global.format)?;
    match signal.into_inner() {
        0 => Ok(exit_of(&answer)),
        signal => std::process::exit(128 + signal),
    }
}

/// The last write is then lost, as in a crash.
fn leave_at_the_next_signal() {
    if let Ok(again) = stop_signal() {
        tokio::spawn(async { std::process::exit(128 + again.await) });
    }
}

pub(super) fn show(bar: &mut ProgressBar, progress: &CrawlProgress) {
    let CrawlProgress { date, days_reached, days, documents, failures, requests, .. } = *progress;
    bar.show(requests, progress.requests_expected(), |elapsed| {
        let date = date.map(|date| date.to_string()).unwrap_or_default();
        let rate = documents as f64 / elapsed.as_secs_f64();
        let documents = counted(documents, "document", "documents");
        let failures = if failures > 0 { format!(", {failures} failed") } else { String::new() };
        format!("{date}  day {days_reached}/{days}  {documents}{failures}  {rate:.1}/s")
    });
}
