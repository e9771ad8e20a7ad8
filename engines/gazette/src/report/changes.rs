//! `report references --changes ACT`.
//!
//! A change can be stated by the act that makes it, by the act that it changes, or by both, and either
//! may be missing from the dataset. The first round learns which act is meant and who states what. The
//! second lists each change once.

use std::collections::{BTreeMap, BTreeSet};
use std::marker::PhantomData;

use crisol_core::Context;
use crisol_gazettes::Gazette;
use crisol_gazettes::document::Field;
use crisol_gazettes::reports::Reference;
use crisol_messages::ColumnType::Text;
use crisol_messages::work::Outcome;
use crisol_messages::{Column, DatasetKind, Result, Row, Value, Warning};
use crisol_store::columns;
use crisol_survey::{Finder, Found, Order, Ranked, RowLayout, Sink, Table};
use fixedbitset::FixedBitSet;
use serde::{Deserialize, Serialize};

use super::rows::{ReportRow, RowFinder};
use crate::act::{ActName, id_in};
use crate::request::Report;
use crate::stored_rows;

const ID_AND_TITLE: [&str; 2] = [Field::Id.name(), Field::Title.name()];
const NAMED_ACTS_MAX: usize = 5;

/// The acts that the user's words name. It is nearly always one.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Acts {
    /// By id, a name if one is known.
    names: BTreeMap<String, String>,
    /// The names that links without an id give.
    other_names: BTreeSet<String>,
    /// The documents that say that they change one.
    stating: BTreeSet<String>,
    /// Those that the acts say that they are changed by.
    stated: BTreeSet<String>,
}

pub(super) struct ActResolver {
    pub(super) report: Report,
    pub(super) typed: String,
    pub(super) gazette: &'static dyn Gazette,
}

fn note(sink: &mut Sink, what: &str, id: &str, name: &str) -> Result<()> {
    sink.note([what, id, name].map(str::to_owned).to_vec().into(), 1)
}

impl Finder for ActResolver {
    fn layout(&self) -> RowLayout {
        RowLayout::default()
    }

    fn needs_text(&self) -> bool {
        false
    }

    fn find(&self, table: &Table, rows: &FixedBitSet, sink: &mut Sink) -> Result<()> {
        let (id, Some(name)) = (id_in(&self.typed), ActName::new(id_in(&self.typed))) else {
            return Ok(());
        };
        let is_meant = |other_id: Option<&str>, other_name: Option<&str>| {
            other_id.is_some_and(|it| it.eq_ignore_ascii_case(id))
                || other_name.is_some_and(|it| name.is(it))
        };
        let batch = table.columns(&ID_AND_TITLE)?;
        let (ids, titles) =
            (columns::texts(&batch, ID_AND_TITLE[0])?, columns::texts(&batch, ID_AND_TITLE[1])?);
        let mut acts = BTreeSet::new();
        for row in rows.ones() {
            let title = Some(titles.value(row)).filter(|title| title.contains(&name.number));
            if is_meant(Some(ids.value(row)), title.and_then(|title| self.gazette.name_in(title))) {
                note(
                    sink,
                    "act",
                    ids.value(row),
                    self.gazette.name_in(titles.value(row)).unwrap_or_default(),
                )?;
                acts.insert(row);
            }
        }
        let may_matter = |row, json: &str| acts.contains(&row) || json.contains(&name.number);
        stored_rows::each(
            (table, rows),
            Field::References,
            sink,
            may_matter,
            |sink, row, links: Vec<Reference>| {
                for link in links {
                    let (target, target_name) =
                        (link.target.as_deref(), link.target_name.as_deref());
                    if is_meant(target, target_name) && !link.is_later {
                        note(
                            sink,
                            "act",
                            target.unwrap_or_default(),
                            target_name.unwrap_or_default(),
                        )?;
                        if link.kind.is_change() {
                            note(sink, "stating", ids.value(row), "")?;
                        }
                    } else if let Some(target) = target
                        .filter(|_| acts.contains(&row) && link.is_later && link.kind.is_change())
                    {
                        note(sink, "stated", target, "")?;
                    }
                }
                Ok(())
            },
        )
    }

    fn conclude(&self, found: Found, context: &Context) -> Result<Outcome> {
        let mut acts = Acts::default();
        for (note, _) in found.notes.into_pairs() {
            let Ok([what, id, name]) = <[String; 3]>::try_from(note.into_items()) else { continue };
            match what.as_str() {
                "stating" => _ = acts.stating.insert(id),
                "stated" => _ = acts.stated.insert(id),
                _ if id.is_empty() => _ = acts.other_names.insert(name),
                // The longest has the date.
                _ => {
                    let known = acts.names.entry(id).or_default();
                    *known = std::cmp::max_by_key(known.clone(), name, |it| (it.len(), it.clone()));
                }
            }
        }
        let asked = (self.report.clone(), Some(acts));
        crisol_survey::plan(asked, &self.report.source, DatasetKind::Documents, context)
            .map(Outcome::Next)
    }
}

pub(super) struct ChangeFinder {
    acts: Acts,
    typed: String,
    /// For the links that have no id.
    names: Vec<ActName>,
    gazette: &'static dyn Gazette,
}

impl ChangeFinder {
    pub(super) fn new(acts: Acts, typed: String, gazette: &'static dyn Gazette) -> Self {
        let names = acts.names.values().map(String::as_str).chain([id_in(&typed)]);
        Self { names: names.filter_map(ActName::new).collect(), acts, typed, gazette }
    }

    /// The id and the name of the act that makes a change, if a link is one that is to be listed.
    fn changer(&self, link: &Reference, id: &str, title: &str) -> Option<[Option<String>; 2]> {
        let Acts { names, stating, stated, .. } = &self.acts;
        if !link.kind.is_change() {
            return None;
        }
        if link.is_later {
            let is_new = link.target.as_ref().is_none_or(|target| !stating.contains(target));
            return (names.contains_key(id) && is_new)
                .then(|| [link.target.clone(), link.target_name.clone()]);
        }
        let is_about_act = match (&link.target, &link.target_name) {
            (Some(target), _) => names.contains_key(target),
            (None, name) => {
                name.as_ref().is_some_and(|name| self.names.iter().any(|it| it.is(name)))
            }
        };
        let name = self.gazette.name_in(title).unwrap_or(title);
        (is_about_act && (stating.contains(id) || !stated.contains(id)))
            .then(|| [id, name].map(|it| Some(it.to_owned())))
    }
}

/// An id ends with a year and a number that rises through that year.
fn rank_of(id: Option<&str>) -> i64 {
    let mut numbers = id.unwrap_or_default().rsplit('-').map(|part| part.parse::<u32>().ok());
    let rank = numbers.next().flatten().zip(numbers.next().flatten().filter(|year| *year < 10_000));
    rank.map_or(i64::MAX, |(number, year)| i64::from(year) << 32 | i64::from(number))
}

impl Finder for ChangeFinder {
    fn layout(&self) -> RowLayout {
        let changer = Column::list(&[("changed_by", Text), ("changed_by_name", Text)]);
        let shown = [
            "changed_by",
            "changed_by_name",
            "kind",
            "in_part",
            "note",
            "relation",
            "id",
            "date",
            "target",
            "direction",
        ];
        RowLayout {
            own: [changer, RowFinder::<Reference>(PhantomData).layout().own].concat(),
            shown: shown.map(str::to_owned).to_vec(),
            order: Some(Order { has_ranks: true, ..Order::default() }),
            ..RowLayout::default()
        }
    }

    fn needs_text(&self) -> bool {
        false
    }

    fn find(&self, table: &Table, rows: &FixedBitSet, sink: &mut Sink) -> Result<()> {
        let batch = table.columns(&ID_AND_TITLE)?;
        let (ids, titles) =
            (columns::texts(&batch, ID_AND_TITLE[0])?, columns::texts(&batch, ID_AND_TITLE[1])?);
        let may_matter = |row, json: &str| {
            let numbers = self.names.iter().map(|name| &name.number);
            self.acts.names.contains_key(ids.value(row))
                || self.acts.names.keys().chain(numbers).any(|it| json.contains(it))
        };
        let mut hits: Vec<Ranked<Row>> = Vec::new();
        stored_rows::each(
            (table, rows),
            Field::References,
            sink,
            may_matter,
            |_, row, links: Vec<Reference>| {
                for link in links {
                    if let Some(changer) = self.changer(&link, ids.value(row), titles.value(row)) {
                        let rank = rank_of(changer[0].as_deref());
                        let detail =
                            changer.into_iter().map(Value::from).chain(link.values()).collect();
                        hits.push(Ranked { rank, row, detail });
                    }
                }
                Ok(())
            },
        )?;
        sink.rank(hits, |hit| Ok(hit.detail.clone()))
    }

    fn conclude(&self, Found { mut answer, .. }: Found, _: &Context) -> Result<Outcome> {
        let (typed, names) = (&self.typed, &self.acts.names);
        let is_known = |other: &str| {
            ActName::new(other).is_some_and(|other| names.values().any(|name| other.is(name)))
        };
        let others = self.acts.other_names.iter().filter(|other| !is_known(other)).cloned();
        let acts =
            Vec::from_iter(names.iter().map(|(id, name)| format!("{name} ({id})")).chain(others));
        if acts.len() > 1 {
            let message = format!(
                "`{typed}` names {} acts, and the rows are for them all; give the date too, or an id: {}",
                acts.len(),
                acts[..acts.len().min(NAMED_ACTS_MAX)].join("; ")
            );
            answer.warnings.push(Warning::new("act_ambiguous", message));
        } else if acts.is_empty() {
            let message = format!(
                "no document is `{typed}` or links to it; write its rank in full, as in `Real Decreto 439/2007`"
            );
            answer.warnings.push(Warning::new("act_unknown", message));
        }
        Ok(answer.into())
    }
}
