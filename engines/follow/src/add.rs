//! Adding searches, and changing what they look for and whom they tell.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet, HashMap};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use crisol_core::Context;
use crisol_messages::ColumnType::Text;
use crisol_messages::work::Outcome;
use crisol_messages::{Answer, Column, DatasetName, Error, ErrorCode, Result, Scope};
use crisol_store::Intent;
use crisol_survey::many::Compile;
use crisol_survey::scope;
use jiff::Timestamp;

use crate::recorder::filters_of;
use crate::request::{AddSearches, Channels, NewSearch, SearchOptions};
use crate::search::{Channel, Mark, MatchKind, Query, Recipient, Run, Search, SearchId, Target};
use crate::state::{Draft, State, read_queries};

const SEARCHES_MAX: usize = 100_000;
const OWN_SEARCHES_MAX: usize = 200;
const CHANNELS_MAX: usize = 100;
const NAME_CHARS_MAX: usize = 100;
const URL_BYTES_MAX: usize = 2000;
/// Such a list fits in a request to a cluster.
const LIST_BYTES_MAX: usize = 900 << 10;

/// 128 random bits.
pub(crate) fn new_secret() -> String {
    format!("{:032x}", rand::random::<u128>())
}

fn too_many(limit: usize, what: &str) -> Error {
    Error::new(ErrorCode::TooLarge, format!("there can be {limit} {what}")).hint("remove some")
}

/// As it is stored and compared.
pub fn parse_address(typed: &str) -> Result<String> {
    let address = typed.trim().to_lowercase().parse::<lettre::Address>();
    address.map(|address| address.to_string()).map_err(|_| {
        Error::bad_request(format!(
            "`{:.100}` is not a mail address",
            typed.escape_debug().to_string()
        ))
        .hint("give one address at a time, such as ana@example.org")
    })
}

/// No message quotes it, since it may be a secret.
fn parse_webhook(typed: &str) -> Result<String> {
    let is_usable =
        |url: &url::Url| ["http", "https"].contains(&url.scheme()) && typed.len() <= URL_BYTES_MAX;
    url::Url::parse(typed.trim()).ok().filter(is_usable).map(String::from).ok_or_else(|| {
        Error::bad_request("a webhook is not a URL of HTTP or HTTPS")
            .hint(format!("write it as https://example.org/hook, in up to {URL_BYTES_MAX} bytes"))
    })
}

impl Channels {
    fn recipients(&self) -> Result<BTreeSet<Recipient>> {
        if self.mail.len() + self.webhook.len() > CHANNELS_MAX {
            return Err(too_many(CHANNELS_MAX, "addresses and webhooks for a search"));
        }
        let mail = self.mail.iter().map(|it| parse_address(it).map(Recipient::Mail));
        mail.chain(self.webhook.iter().map(|it| parse_webhook(it).map(Recipient::Webhook)))
            .collect()
    }
}

impl NewSearch {
    pub fn to_query(&self) -> Result<Query> {
        let SearchOptions { regex, exact, ref filter } = self.options;
        if self.names.iter().map(|name| name.len() + 3).sum::<usize>() > LIST_BYTES_MAX {
            let message = format!("a standing list can have {} KiB of names", LIST_BYTES_MAX >> 10);
            return Err(Error::new(ErrorCode::TooLarge, message).hint("follow it in parts"));
        }
        let target = match (self.query.clone(), self.names.is_empty(), self.alerts) {
            (Some(pattern), true, false) if regex => Target::Pattern { pattern, exact },
            (Some(query), true, false) => Target::Words { query, exact },
            (None, false, false) if !regex && !exact => Target::Names(self.names.clone()),
            (None, true, true) if !regex && !exact => Target::Alerts,
            _ => {
                return Err(Error::bad_request(
                    "a standing search needs either a query or a list of names",
                )
                .hint("`regex` and `exact` go only with a query"));
            }
        };
        Ok(Query { target, filter: filter.clone() })
    }

    fn checked_name(&self) -> Result<&str> {
        let name = self.name.trim();
        if name.contains(char::is_control) || !(1..=NAME_CHARS_MAX).contains(&name.chars().count())
        {
            return Err(Error::bad_request("that cannot be the name of a standing search")
                .hint(format!("use one line of 1 to {NAME_CHARS_MAX} characters")));
        }
        Ok(name)
    }

    fn start(&self, kind: MatchKind, mark: Mark, now: Timestamp) -> Search {
        Search {
            name: String::new(),
            owner: self.owner.clone(),
            dataset: self.dataset.clone(),
            kind,
            every: self.channels.every,
            language: self.channels.language,
            is_paused: false,
            created_at: now,
            secret: new_secret(),
            signing_key: STANDARD.encode(rand::random::<[u8; 24]>()),
            channels: Vec::new(),
            mark,
            matches: 0,
            read: 0,
            waiting: Vec::new(),
            refusal: None,
            unsubscribed: BTreeSet::new(),
        }
    }

    /// A channel that stays keeps what it is owed, and a new one starts from now, or takes over
    /// from those that it replaces.
    fn apply(
        &self,
        search: &mut Search,
        kind: MatchKind,
        last_run: Run,
        now: Timestamp,
    ) -> Result<()> {
        if search.dataset != self.dataset || search.kind != kind {
            let message = format!(
                "`{}` cannot change its dataset, nor between a query and a list",
                search.name
            );
            return Err(Error::bad_request(message).hint("remove it, and add another"));
        }
        search.name = self.checked_name()?.to_owned();
        search.every = self.channels.every;
        search.language = self.channels.language;
        search.refusal = None;
        let mut recipients = self.channels.recipients()?;
        // A watch names its addresses again whenever it starts.
        recipients.retain(|it| kind != MatchKind::Alerts || !search.unsubscribed.contains(it));
        let gone = search.channels.extract_if(.., |it| !recipients.remove(&it.recipient));
        let delivered = gone.map(|channel| channel.delivered).min().unwrap_or(last_run);
        search.channels.extend(recipients.into_iter().map(|recipient| Channel {
            recipient,
            token: new_secret(),
            delivered,
            accepted: 0,
            caught_up_at: now,
            knows_of_trouble: false,
            sending: None,
            failure: None,
        }));
        search.forget_delivered();
        Ok(())
    }
}

/// Where a search of a dataset starts. A watch adds its own before it has stored anything.
fn mark_now(context: &Context, name: &DatasetName, kind: MatchKind) -> Result<Mark> {
    let dataset = match context.store.pin(name, Intent::Use) {
        Err(error) if error.code == ErrorCode::UnknownDataset && kind == MatchKind::Alerts => {
            return Ok(Mark::default());
        }
        pinned => pinned?,
    };
    if dataset.manifest().map(|manifest| manifest.kind) != Some(kind.dataset_kind()) {
        let message = format!("`{name}` does not hold {}", kind.dataset_kind().items());
        return Err(Error::bad_request(message)
            .hint("`crisol datasets` lists the kinds, and `crisol watch --mail` sends alerts"));
    }
    Ok(Mark::of(&dataset))
}

fn check_query(context: &Context, compile: Compile, query: &Query) -> Result<()> {
    let reader = context.registry.reader(query.kind().dataset_kind())?;
    let columns = scope::columns(&Scope::default(), reader);
    filters_of(query, &columns)?;
    let refusal = query.sought().and_then(|it| compile(&[(0, it)], &columns).refused.pop());
    refusal.map_or(Ok(()), |(_, error)| Err(error))
}

pub(crate) fn add(
    context: &Context,
    compile: Compile,
    request: &AddSearches,
    now: Timestamp,
) -> Result<Outcome> {
    let mut draft = Draft::of(context)?;
    let mut queries = read_queries(context.dataset()?)?;
    let State { header, searches } = &mut draft.state;
    let key = |owner: &Option<String>, name: &str| (owner.clone(), name.to_lowercase());
    let mut ids: HashMap<_, SearchId> =
        searches.iter().map(|(id, it)| (key(&it.owner, &it.name), *id)).collect();
    let mut marks = BTreeMap::new();
    let mut rows = Vec::new();
    for new in &request.searches {
        let (name, query) = (new.checked_name()?, new.to_query()?);
        check_query(context, compile, &query)?;
        let mark = match marks.entry((&new.dataset, new.alerts)) {
            Entry::Occupied(known) => *known.get(),
            Entry::Vacant(entry) => *entry.insert(mark_now(context, &new.dataset, query.kind())?),
        };
        let id = match (ids.get(&key(&new.owner, name)).copied(), new.id) {
            (Some(named), None) if request.replace => named,
            (Some(named), given) if given != Some(named) => {
                return Err(Error::bad_request(format!(
                    "there is a standing search `{name}` already"
                ))
                .hint("choose another name; on the command line, --replace changes that one"));
            }
            (_, Some(given)) if searches.get(&given).is_some_and(|it| it.owner == new.owner) => {
                given
            }
            (_, Some(given)) => {
                return Err(Error::bad_request(format!("there is no standing search {given}")));
            }
            (_, None) => {
                header.last_id += 1;
                header.last_id
            }
        };
        let search = searches.entry(id).or_insert_with(|| new.start(query.kind(), mark, now));
        new.apply(search, query.kind(), header.last_run, now)?;
        rows.push(vec![name.into(), search.feed_path().into(), search.webhook_secret().into()]);
        ids.insert(key(&new.owner, name), id);
        queries.insert(id, query);
    }
    if searches.len() > SEARCHES_MAX {
        return Err(too_many(SEARCHES_MAX, "standing searches"));
    }
    let mut counts: HashMap<&String, usize> = HashMap::new();
    searches
        .values()
        .flat_map(|it| &it.owner)
        .for_each(|owner| *counts.entry(owner).or_default() += 1);
    if counts.values().any(|&count| count > OWN_SEARCHES_MAX) {
        return Err(too_many(OWN_SEARCHES_MAX, "standing searches for a user"));
    }
    draft.queries = Some(queries);
    let columns = Column::list(&[("name", Text), ("feed", Text), ("webhook_secret", Text)]);
    draft.commit(Answer::table(columns, rows))
}
