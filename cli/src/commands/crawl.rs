//! `crisol crawl`: its options, its progress bar, and where it stores.

use std::sync::atomic::{AtomicI32, Ordering};
use std::time::Duration;

use clap::Args;
use crisol_actors::deadline;
use crisol_crawler::{Archive, CrawlProgress, Settings, Url, crawl, parse_base_url};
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
  crisol crawl today    # from a daily timer; it also catches up on the last days

Stop it at any time: running it again goes on from there. It exits with 3 if it leaves gaps.")]
pub(super) struct CrawlArgs {
    /// 2015, 2015-03, 2015-03-14, today, or A..B with both ends included
    #[arg(value_parser = Period::range)]
    period: Period,
    /// The dataset, which is created if need be
    #[arg(long, value_name = "DATASET", default_value = "boe")]
    into: DatasetName,
    /// Only these sections: 1, 2, 2A, 2B, 3, 4, 5, 5A, 5B, 5C or T; in old issues also 6, 6A, 6B or 6C
    #[arg(long, value_name = "CODE,…", value_delimiter = ',', value_parser = Sections::code)]
    section: Vec<String>,
    /// Fetch everything again, and replace what has changed
    #[arg(long)]
    refresh: bool,
    /// The publisher's site, or a mirror of it
    #[arg(long, value_name = "URL", default_value = "https://www.boe.es")]
    #[arg(env = "CRISOL_BASE_URL", value_parser = parse_base_url)]
    base_url: Url,
    /// Requests a second; `inf` for no limit, on a server of your own
    #[arg(long, value_name = "PER_SECOND", default_value = "2", value_parser = parse_rate)]
    rate: f64,
    /// How often to ask again after a 429, a 5xx or a fault of the network
    #[arg(long, value_name = "N", default_value = "4")]
    #[arg(value_parser = clap::value_parser!(u32).range(0..=20))]
    retries: u32,
    /// How long the site may be silent; a whole reply may take eight times that
    #[arg(long, value_name = "TIME", default_value = "15s", value_parser = parse_duration)]
    patience: Duration,
}

fn parse_rate(text: &str) -> Result<f64> {
    text.parse().ok().filter(|rate| *rate >= RATE_MIN).ok_or_else(|| {
        Error::bad_request("it is not a rate").hint("write a number such as 2 or 0.5, or `inf`")
    })
}

pub(super) fn run(arguments: CrawlArgs, global: Global) -> Result<Exit> {
    let CrawlArgs { period, into, section, refresh, base_url, rate, retries, patience } = arguments;
    let (sections, patience) =
        (Sections(section.into_iter().collect()), patience.min(PATIENCE_MAX));
    let settings =
        Settings { period, dataset: into, sections, refresh, base_url, rate, retries, patience };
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
        let archive = Archive {
            service: session.service.clone(),
            caller: Caller::owner(),
            priority: global.options.priority,
        };
        crawl(settings, archive, stop, |progress| show(&mut bar, progress)).await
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

fn show(bar: &mut ProgressBar, progress: &CrawlProgress) {
    let CrawlProgress { date, days_reached, days, documents, failures, requests, .. } = *progress;
    bar.show(requests, progress.requests_expected(), |elapsed| {
        let date = date.map(|date| date.to_string()).unwrap_or_default();
        let rate = documents as f64 / elapsed.as_secs_f64();
        let documents = counted(documents, "document", "documents");
        let failures = if failures > 0 { format!(", {failures} failed") } else { String::new() };
        format!("{date}  day {days_reached}/{days}  {documents}{failures}  {rate:.1}/s")
    });
}
