//! One pass over the standing searches: crawling, checking and delivering.

use std::collections::BTreeMap;
use std::fs::{File, TryLockError};
use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use crisol_crawler::{CrawlProgress, ServiceClient, Settings};
use crisol_follow::steps::{
    Claim, Claimed, CrawlOrder, Delivered, Owed, SearchView, Step, Takeover,
};
use crisol_follow::{Lease, Match, Recipient, SearchId};
use crisol_messages::{Answer, DatasetName, Error, ErrorCode, JobId, Result};
use crisol_service::Caller;
use tokio::sync::mpsc;
use tokio::time::{sleep, timeout};
use url::Url;

use crate::message::Message;
use crate::{Following, Links, MailServer, mail, webhook};

/// A lease that has stood still for so long can be taken. Its holder gives up sooner.
const LEASE_TIME: Duration = Duration::from_secs(20);
const RENEW_EVERY: Duration = Duration::from_secs(3);
const RENEWAL_TIME_MAX: Duration = Duration::from_secs(15);
const LOOK_EVERY: Duration = Duration::from_millis(250);
const REPORT_RESULTS_MAX: usize = 500;
const CAUSE_CHARS_MAX: usize = 400;

#[derive(Clone)]
pub struct Runner {
    pub following: Following,
    pub mail: Option<MailServer>,
    pub links: Links,
    /// The data folder, unless the searches are on a cluster or in a bucket.
    pub folder: Option<PathBuf>,
}

/// A search that has new matches: its id, its name and their number.
pub type Checked = (SearchId, String, u64);

pub struct Attempt {
    pub search: SearchId,
    pub name: String,
    pub recipient: Recipient,
    pub failure: Option<String>,
}

impl Attempt {
    /// `None` if it was delivered.
    pub fn describe_failure(&self) -> Option<String> {
        let cause = self.failure.as_ref()?;
        Some(format!("`{}` was not delivered to {}: {cause}", self.name, self.recipient))
    }
}

impl Runner {
    /// `None` if the dataset is not one to crawl or, with `only_if_due`, not now.
    pub async fn start_crawl(
        &self,
        dataset: &DatasetName,
        only_if_due: bool,
        base_url: Option<Url>,
    ) -> Result<Option<Settings>> {
        let step = Step::StartCrawl { dataset: dataset.clone(), only_if_due };
        let Some(CrawlOrder { gazette, period, sections }) = self.following.step(step).await?.pop()
        else {
            return Ok(None);
        };
        let usual =
            Settings::usual(crisol_gazettes::named(&gazette)?, dataset.clone(), period, base_url)?;
        Ok(Some(Settings { sections, ..usual }))
    }

    /// Records how it ends, so that the recipients hear of a failure.
    pub async fn crawl(
        &self,
        settings: Settings,
        stop: impl Future<Output = Error>,
        on_progress: impl FnMut(&CrawlProgress),
    ) -> Result<Answer> {
        let dataset = settings.dataset.clone();
        let service = self.following.service.clone();
        let client = ServiceClient { service, caller: Caller::owner(), priority: 0 };
        let crawled = crisol_crawler::crawl(settings, client, stop, on_progress).await;
        let failure = crawled.as_ref().map_or_else(Some, |answer| answer.failure.as_ref());
        let failure = failure.map(|error| error.message.clone());
        self.following.tell(Step::EndCrawl { dataset, failure }).await?;
        crawled
    }

    /// A failure that will not pass by itself is recorded, so that the recipients hear of it.
    pub async fn check(&self, dataset: &DatasetName) -> Result<Vec<Checked>> {
        use ErrorCode::{Busy, Cancelled, Conflict, Unavailable};
        let checked = self.following.step(Step::Check(dataset.clone())).await;
        if let Err(error) = &checked
            && !matches!(error.code, Busy | Cancelled | Conflict | Unavailable)
        {
            // If this fails too, the first error says why.
            _ = self
                .following
                .tell(Step::CheckFailed(dataset.clone(), error.message.clone()))
                .await;
        }
        checked
    }

    /// Sends what the searches of some datasets owe. If another process is doing so, it waits its turn.
    pub async fn deliver(
        &self,
        datasets: Vec<DatasetName>,
        backs_off: bool,
    ) -> Result<Vec<Attempt>> {
        if datasets.is_empty() {
            return Ok(Vec::new());
        }
        let lock = self.lock().await?;
        let pass = JobId::generate();
        let mut rival: Option<(Lease, Instant)> = None;
        let mut attempts = Vec::new();
        loop {
            let takes_over = match rival {
                _ if lock.is_some() => Takeover::Always,
                Some((lease, seen)) if seen.elapsed() > LEASE_TIME => Takeover::Stale(lease),
                _ => Takeover::Never,
            };
            let claim = Claim { pass, datasets: datasets.clone(), backs_off, takes_over };
            let claimed: Vec<Claimed> = self.following.step(Step::Claim(claim)).await?;
            match claimed.first() {
                None => return Ok(attempts),
                Some(&Claimed::HeldBy(lease)) => {
                    rival =
                        rival.filter(|(seen, _)| *seen == lease).or(Some((lease, Instant::now())));
                    sleep(LOOK_EVERY).await;
                }
                Some(Claimed::Owed(_)) => {
                    let owed = claimed.into_iter().filter_map(|it| match it {
                        Claimed::Owed(owed) => Some(*owed),
                        Claimed::HeldBy(_) => None,
                    });
                    attempts.extend(self.send_claimed(pass, owed.collect()).await?);
                }
            }
        }
    }

    /// The system frees it when its process dies, so the next pass need not wait for a lease.
    async fn lock(&self) -> Result<Option<File>> {
        let Some(path) = self.folder.as_ref().map(|folder| folder.join("follow.lock")) else {
            return Ok(None);
        };
        let file = File::create(&path).map_err(|cause| Error::io("create", &path, &cause))?;
        loop {
            match file.try_lock() {
                Ok(()) => return Ok(Some(file)),
                Err(TryLockError::WouldBlock) => sleep(LOOK_EVERY).await,
                Err(TryLockError::Error(cause)) => return Err(Error::io("lock", &path, &cause)),
            }
        }
    }

    /// Records each result as soon as it can, and stops sending if the lease may have been lost.
    async fn send_claimed(&self, pass: JobId, owed: Vec<Owed>) -> Result<Vec<Attempt>> {
        let (sender, mut outcomes) = mpsc::unbounded_channel();
        let sending = async move {
            let batches = Step::Fetch {
                batches: owed.iter().map(|owed| owed.batch).collect(),
                by_run: false,
            };
            let message = |owed| Message { owed, matches: Vec::new(), is_test: false };
            let mut messages = Vec::from_iter(owed.into_iter().map(message));
            for (place, found) in self.following.step::<(usize, Match)>(batches).await? {
                messages.get_mut(place).into_iter().for_each(|it| it.matches.push(found.clone()));
            }
            let report = |owed: &Owed, attempt| _ = sender.send((owed.delivery.clone(), attempt));
            self.send(messages, &report).await;
            Ok(())
        };
        let recording = async {
            let mut attempts: Vec<Attempt> = Vec::new();
            let mut ended = Vec::new();
            while timeout(RENEW_EVERY, outcomes.recv_many(&mut ended, REPORT_RESULTS_MAX)).await
                != Ok(0)
            {
                let result = |(delivery, it): &(String, Attempt)| Delivered {
                    search: it.search,
                    delivery: delivery.clone(),
                    failure: it.failure.clone(),
                };
                self.renew(pass, ended.iter().map(result).collect()).await?;
                attempts.extend(ended.drain(..).map(|(_, attempt)| attempt));
            }
            Ok(attempts)
        };
        tokio::try_join!(sending, recording).map(|((), attempts)| attempts)
    }

    async fn renew(&self, pass: JobId, results: Vec<Delivered>) -> Result<()> {
        let report = self.following.step::<bool>(Step::Report { pass, results });
        let is_held = match self.folder {
            Some(_) => report.await?,
            None => timeout(RENEWAL_TIME_MAX, report).await.unwrap_or(Ok(Vec::new()))?,
        };
        if is_held == [true] {
            return Ok(());
        }
        Err(Error::unavailable("this process lost its turn to deliver")
            .hint("the next run goes on from there"))
    }

    /// Sends every channel of a search a sample. Nothing is recorded.
    pub async fn test(&self, view: &SearchView) -> Vec<Attempt> {
        let attempts = Mutex::new(Vec::new());
        let samples = view.search.channels.iter().map(|channel| Message::sample(view, channel));
        let report = |_: &Owed, attempt| {
            attempts.lock().unwrap_or_else(PoisonError::into_inner).push(attempt)
        };
        self.send(samples.collect(), &report).await;
        attempts.into_inner().unwrap_or_else(PoisonError::into_inner)
    }

    /// Mail and each webhook go side by side, so that none waits for another that is down.
    async fn send(&self, messages: Vec<Message>, report: &(dyn Fn(&Owed, Attempt) + Sync)) {
        let mut mails: BTreeMap<String, Vec<Message>> = BTreeMap::new();
        let mut posts: BTreeMap<String, Vec<Message>> = BTreeMap::new();
        for message in messages {
            match message.owed.recipient.clone() {
                Recipient::Mail(address) => mails.entry(address).or_default().push(message),
                Recipient::Webhook(url) => posts.entry(url).or_default().push(message),
            }
        }
        let report = |Message { owed, .. }: &Message, failure: Option<&str>| {
            let attempt = Attempt {
                search: owed.batch.search,
                name: owed.name.clone(),
                recipient: owed.recipient.clone(),
                failure: failure.map(|cause| format!("{cause:.CAUSE_CHARS_MAX$}")),
            };
            report(owed, attempt);
        };
        tokio::join!(
            mail::send_all(self.mail.as_ref(), Vec::from_iter(mails), &self.links, &report),
            webhook::send_all(Vec::from_iter(posts), &self.links, &report),
        );
    }
}
