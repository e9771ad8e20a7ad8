//! What one search has to say, in words that any channel can lay out.

use crisol_follow::steps::{Batch, Owed, SearchView};
use crisol_follow::{Channel, Field, Match, MatchKind};
use crisol_messages::{DatasetName, JobId, Value};
use jiff::Timestamp;

use crate::{Links, Words};

const TITLE_CHARS_MAX: usize = 300;
/// A pattern can match a whole document.
const PIECE_CHARS_MAX: usize = 600;

/// On one line, and without what XML cannot hold.
pub fn printable(text: &str) -> String {
    text.replace(|c: char| c.is_control() || "\u{2028}\u{2029}\u{fffe}\u{ffff}".contains(c), " ")
}

fn cut(text: &str, chars_max: usize) -> String {
    match text.char_indices().nth(chars_max) {
        Some((end, _)) => printable(&text[..end]) + "…",
        None => printable(text),
    }
}

/// One match, for a person.
pub struct Entry {
    pub title: String,
    pub link: Option<String>,
    /// Its name in a list, its date, its department and its id.
    pub facts: String,
    /// Each with whether it matched.
    pub context: Vec<(String, bool)>,
}

impl Entry {
    pub fn new(found: &Match, dataset: &DatasetName, words: Words, links: &Links) -> Self {
        let text = |field| found[field].to_string();
        let id = text(Field::Id);
        let (title, link, facts) = match found[Field::Time].as_instant() {
            Some(time) => (
                text(Field::Rule),
                links.event(dataset, &id),
                vec![text(Field::Level), text(Field::Computer), format!("{time:.0}")],
            ),
            None => {
                let is_variant = found[Field::Quality].as_text() == Some("variant");
                let variant =
                    if is_variant { format!(" ({})", words.variant()) } else { String::new() };
                let date = found[Field::Date].as_date().map(|date| words.date(date));
                // A document can give any address as its own.
                let own = url::Url::parse(&text(Field::Url)).ok();
                let own = own.filter(|url| ["http", "https"].contains(&url.scheme()));
                (
                    text(Field::Title),
                    own.map(String::from).or_else(|| links.document(dataset, &id)),
                    vec![
                        text(Field::Name) + &variant,
                        date.unwrap_or_default(),
                        text(Field::Department),
                        id.clone(),
                        found[Field::Page]
                            .as_integer()
                            .map(|page| words.page(page))
                            .unwrap_or_default(),
                        if found[Field::Corrected] == Value::Boolean(true) {
                            words.corrected()
                        } else {
                            ""
                        }
                        .to_owned(),
                    ],
                )
            }
        };
        let facts = Vec::from_iter(facts.into_iter().filter(|fact| !fact.is_empty()));
        let piece = |(text, is_match)| (cut(text, PIECE_CHARS_MAX), is_match);
        Self {
            title: cut(if title.is_empty() { &id } else { &title }, TITLE_CHARS_MAX),
            link,
            facts: cut(&facts.join(" · "), PIECE_CHARS_MAX),
            context: found.pieces().into_iter().map(piece).collect(),
        }
    }
}

/// What a channel is owed, with the matches that it lists.
pub(crate) struct Message {
    pub(crate) owed: Owed,
    pub(crate) matches: Vec<Match>,
    pub(crate) is_test: bool,
}

/// A message as a person reads it.
pub(crate) struct Summary {
    pub(crate) words: Words,
    pub(crate) heading: String,
    pub(crate) notice: Option<String>,
    pub(crate) entries: Vec<Entry>,
    /// Says how many are left out.
    pub(crate) more: Option<String>,
    pub(crate) matches_link: Option<String>,
    pub(crate) unsubscribe_link: Option<String>,
    /// The words of a command that name the search, quoted for a shell.
    pub(crate) arguments: String,
}

impl Message {
    pub(crate) fn sample(view: &SearchView, channel: &Channel) -> Self {
        let search = &view.search;
        let (title, context) = Words(search.language).sample();
        let batch = Batch { search: view.id, after: 0, until: 0, limit: 1 };
        let delivery = format!("test-{}", JobId::generate());
        let owed = Owed { total: 1, ..Owed::new(delivery, search, channel, batch) };
        let sample = Match::sample(search.kind, title, context, Timestamp::now());
        Self { owed, matches: vec![sample], is_test: true }
    }

    pub(crate) fn is_healed(&self) -> bool {
        self.owed.knows_of_trouble && self.owed.trouble.is_none()
    }

    pub(crate) fn notice(&self) -> Option<String> {
        let Owed { trouble, dataset, language, .. } = &self.owed;
        let words = Words(*language);
        let told = trouble
            .as_ref()
            .map(|it| format!("{} {}", words.trouble(it, dataset), words.will_be_told()));
        let told = told.or_else(|| self.is_healed().then(|| words.healed(dataset)))?;
        let waiting = (self.owed.waiting > 0).then(|| words.waiting(self.owed.waiting));
        Some([told].into_iter().chain(waiting).collect::<Vec<_>>().join(" "))
    }

    pub(crate) fn summary(&self, entries_max: usize, links: &Links) -> Summary {
        let Owed { name, owner, dataset, total, .. } = &self.owed;
        let words = Words(self.owed.language);
        let no_links = Links::default();
        let entry =
            |found| Entry::new(found, dataset, words, if self.is_test { &no_links } else { links });
        let entries = Vec::from_iter(self.matches.iter().take(entries_max).map(entry));
        let left_out = total.saturating_sub(entries.len() as u64);
        let quoted = |word: &str| format!("'{}'", word.replace('\'', r"'\''"));
        let owner = owner.as_deref().map(|owner| format!("--owner={} ", quoted(owner)));
        let test = if self.is_test { format!("[{}] ", words.test()) } else { String::new() };
        let end_of_options = if name.starts_with('-') { "-- " } else { "" };
        Summary {
            words,
            heading: printable(&format!("{test}{name}: {}", news(std::slice::from_ref(self)))),
            notice: self.notice(),
            entries,
            more: (left_out > 0).then(|| words.not_listed(left_out)),
            matches_link: links.matches(&self.owed.secret),
            unsubscribe_link: links.unsubscribe(&self.owed.token),
            arguments: format!("{}{end_of_options}{}", owner.unwrap_or_default(), quoted(name)),
        }
    }
}

/// In a few words, and in the language of the first of some messages.
pub(crate) fn news(messages: &[Message]) -> String {
    let words = Words(messages[0].owed.language);
    let total = messages.iter().map(|message| message.owed.total).sum();
    let are_alerts = messages.iter().all(|message| message.owed.kind == MatchKind::Alerts);
    let kind = if are_alerts { MatchKind::Alerts } else { MatchKind::Documents };
    let change =
        match messages.iter().any(|it| it.owed.trouble.is_some() && !it.owed.knows_of_trouble) {
            true => Some(words.may_be_missing()),
            false => messages.iter().any(Message::is_healed).then(|| words.is_healed()),
        };
    let found = (total > 0).then(|| words.new_matches(total, kind));
    Vec::from_iter(found.as_deref().into_iter().chain(change)).join("; ")
}
