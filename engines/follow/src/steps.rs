//! What the process that runs the searches says to the engine, and what it hears. Each item of a reply
//! is a row with one cell of JSON.

use crisol_messages::crawl::Sections;
use crisol_messages::{Answer, Column, ColumnType, DatasetName, Error, JobId, Period, Result};
use serde::{Deserialize, Serialize};

use crate::search::{Channel, Language, MatchKind, Query, Recipient, Run, Search, SearchId};
use crate::state::{Lease, Upkeep};

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Step {
    /// Gives a [`DatasetStatus`] for each dataset that is followed or crawled daily.
    Status,
    /// Gives [`SearchView`]s.
    Describe(Selection),
    /// Records the new matches in a dataset. Gives the id and the name of each search that has some, and their number.
    Check(DatasetName),
    CheckFailed(DatasetName, String),
    /// Gives a [`CrawlOrder`], unless the dataset is not one to crawl, or another has started it.
    StartCrawl {
        dataset: DatasetName,
        only_if_due: bool,
    },
    EndCrawl {
        dataset: DatasetName,
        failure: Option<String>,
    },
    SetDailyCrawl {
        dataset: DatasetName,
        is_on: bool,
    },
    /// Gives [`Claimed`]s. With none, it gives the lease up.
    Claim(Claim),
    /// Gives each [`crate::Match`] with the place of its batch. They go by date, or first by run.
    Fetch {
        batches: Vec<Batch>,
        by_run: bool,
    },
    /// Renews the lease, and gives whether the pass still has it.
    Report {
        pass: JobId,
        results: Vec<Delivered>,
    },
    /// Of some of a search's matches, oldest first.
    MarkRead {
        search: SearchId,
        count: u64,
    },
    /// Takes an address off some searches, and gives their names.
    Unsubscribe {
        address: String,
        from: Selection,
    },
    RemoveOwner(String),
    /// A user's own address has changed.
    Readdress {
        owner: String,
        from: String,
        to: String,
    },
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Selection {
    All,
    Owner(String),
    Id(SearchId),
    Named {
        name: String,
        owner: Option<String>,
    },
    /// See [`Search::secret`].
    Secret(String),
    /// Of one of its channels.
    Token(String),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SearchView {
    pub id: SearchId,
    pub search: Search,
    pub query: Query,
    pub trouble: Option<Trouble>,
}

/// Why matches may be missing.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Trouble {
    /// The causes can name paths, so they are only for administrators.
    pub check_failure: Option<String>,
    pub crawl_failure: Option<String>,
    /// In order.
    pub days: Vec<Period>,
}

impl Trouble {
    /// For an administrator.
    pub fn describe(&self, dataset: &DatasetName) -> String {
        let causes = [
            self.check_failure.as_ref().map(|cause| format!("it cannot be checked: {cause}")),
            self.crawl_failure.as_ref().map(|cause| format!("the crawl has failed: {cause}")),
            Period::describe(self.days.iter().copied())
                .map(|days| format!("`{dataset}` lacks {days}")),
        ];
        Vec::from_iter(causes.into_iter().flatten()).join("; ")
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct DatasetStatus {
    pub dataset: DatasetName,
    pub commit: u64,
    /// Whether some search has not seen all of it.
    pub is_behind: bool,
    /// Whether some channel that is not backing off is owed a message.
    pub has_messages: bool,
    pub is_crawl_due: bool,
    pub upkeep: Upkeep,
    pub trouble: Option<Trouble>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CrawlOrder {
    pub gazette: String,
    pub period: Period,
    pub sections: Sections,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Claim {
    pub pass: JobId,
    pub datasets: Vec<DatasetName>,
    /// Whether to leave a channel alone for a while after it has failed.
    pub backs_off: bool,
    pub takes_over: Takeover,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Takeover {
    Never,
    /// The lease, if it is still as it was seen some time ago.
    Stale(Lease),
    /// The caller has a lock that shows that nobody else is running.
    Always,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Claimed {
    HeldBy(Lease),
    Owed(Box<Owed>),
}

/// What one channel is to get from one search.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Owed {
    /// The same whenever the same is sent again.
    pub delivery: String,
    pub recipient: Recipient,
    pub token: String,
    pub name: String,
    pub owner: Option<String>,
    pub dataset: DatasetName,
    pub kind: MatchKind,
    pub language: Language,
    pub secret: String,
    pub signing_key: String,
    /// The line that credits the publisher.
    pub credit: Option<String>,
    pub batch: Batch,
    /// How many matches there are, however many the batch lists.
    pub total: u64,
    /// How many more wait for its digest.
    pub waiting: u64,
    pub trouble: Option<Trouble>,
    /// Whether the channel was last told of trouble.
    pub knows_of_trouble: bool,
}

/// The newest of a search's matches of some runs.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Batch {
    pub search: SearchId,
    pub after: Run,
    pub until: Run,
    pub limit: usize,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Delivered {
    pub search: SearchId,
    pub delivery: String,
    pub failure: Option<String>,
}

pub(crate) fn reply<T: Serialize>(items: impl IntoIterator<Item = T>) -> Result<Answer> {
    let row = |item| Ok(vec![serde_json::to_string(&item).map_err(Error::internal)?.into()]);
    let rows = items.into_iter().map(row).collect::<Result<_>>()?;
    Ok(Answer::table(vec![Column::new("json", ColumnType::Text)], rows))
}

impl Owed {
    /// With no matches yet, and no news of trouble.
    pub fn new(delivery: String, search: &Search, channel: &Channel, batch: Batch) -> Self {
        Self {
            delivery,
            recipient: channel.recipient.clone(),
            token: channel.token.clone(),
            name: search.name.clone(),
            owner: search.owner.clone(),
            dataset: search.dataset.clone(),
            kind: search.kind,
            language: search.language,
            secret: search.secret.clone(),
            signing_key: search.signing_key.clone(),
            credit: None,
            batch,
            total: 0,
            waiting: 0,
            trouble: None,
            knows_of_trouble: false,
        }
    }
}
