//! The reports that have a row for each document.

use std::collections::BTreeSet;

use crisol_fusion::Counts;
use crisol_gazettes::document::Field;
use crisol_gazettes::names::{name_key, names_match, person_key};
use crisol_gazettes::{Gazette, document};
use crisol_messages::schedule::Profile;
use crisol_messages::{Column, Error, Result, Row, Warning};
use crisol_store::columns;
use crisol_survey::{Finder, RowLayout, Sink, Table};
use fixedbitset::FixedBitSet;

use super::spellings::join_spellings;
use crate::request::{Report, ReportKind};

/// For an answer that would otherwise pass for all that a minister did.
pub(super) fn advice(report: &Report) -> Option<Warning> {
    let by_minister =
        report.listing.by.as_ref().is_some_and(|by| by.eq_ignore_ascii_case("minister"));
    let message = "an act signed by delegation does not print its minister's name, so it counts for no \
                   minister; --by office counts those too";
    (report.all_acts && (by_minister || report.minister.is_some()))
        .then(|| Warning::new("delegated_acts", message))
}

pub(super) struct ActFinder {
    kind: ReportKind,
    all_acts: bool,
    /// Folded, with a space between its words.
    minister: Option<String>,
    /// The hidden columns that the report shows, without their underscore.
    own: Vec<Field>,
    signature_columns: Vec<&'static str>,
}

impl ActFinder {
    pub(super) fn new(report: &Report, gazettes: &[&dyn Gazette]) -> Result<Self> {
        let &Report { kind, all_acts, .. } = report;
        let minister = report.minister.as_deref().map(name_key);
        if minister.as_deref() == Some("") {
            return Err(Error::bad_request("--minister has no letters").hint("give part of a name"));
        }
        let mut own = match kind {
            ReportKind::Pardons => vec![Field::Person, Field::Court, Field::Offences],
            ReportKind::Nationality => vec![Field::Person],
            ReportKind::Signatures => vec![Field::Minister, Field::Monarch, Field::Office],
            _ => vec![],
        };
        if all_acts {
            own.extend([Field::Delegated, Field::Signer]);
        }
        let mut signature_columns =
            Vec::from_iter(gazettes.iter().flat_map(|it| it.signature_columns()).copied());
        if all_acts && signature_columns.contains(&"minister") {
            signature_columns.extend(["delegated", "signer"]);
        }
        Ok(Self { kind, all_acts, minister, own, signature_columns })
    }

    /// The rows in scope that belong in the report, before `--minister`.
    fn members(&self, table: &Table, rows: &FixedBitSet) -> Result<Vec<u32>> {
        let (field, wanted): (Field, &[&str]) = match self.kind {
            ReportKind::Pardons => (Field::Grant, &[document::PARDON]),
            ReportKind::Nationality => (Field::Grant, &[document::NATIONALITY]),
            ReportKind::Signatures if self.all_acts => {
                (Field::SignedBy, &[document::MONARCH, document::PRESIDENT, document::MINISTER])
            }
            ReportKind::Signatures => (Field::SignedBy, &[document::MONARCH, document::PRESIDENT]),
            _ => (Field::Images, &[]),
        };
        let batch = table.columns(&[field.name()])?;
        let column = columns::named(&batch, field.name())?;
        let belongs = |&row: &usize| {
            let value = columns::value(column, row);
            value.as_integer() > Some(0)
                || value.as_text().is_some_and(|text| wanted.contains(&text))
        };
        Ok(rows.ones().filter(belongs).map(|row| row as u32).collect())
    }

    fn is_wanted_minister(&self, own: &Row) -> bool {
        self.minister
            .as_ref()
            .is_none_or(|typed| names_match(typed, &name_key(&own[0].to_string())))
    }
}

/// Counts each item of the values that are lists joined by `; `.
fn by_item(counts: Counts) -> Result<Counts> {
    let mut items = Counts::default();
    for (joined, count) in counts.into_pairs() {
        let Some(text) = joined.as_text() else {
            items.add(joined, count)?;
            continue;
        };
        for item in BTreeSet::from_iter(text.split("; ")) {
            items.add(item.into(), count)?;
        }
    }
    Ok(items)
}

impl Finder for ActFinder {
    fn describe(&self, profile: &mut Profile) {
        profile.mode = self.kind.name();
        profile.count("all_acts", self.all_acts);
        profile.count("minister", self.minister.is_some());
    }

    fn needs_text(&self) -> bool {
        // The others go by the title, or by images.
        self.kind == ReportKind::Signatures
    }

    fn regroup(&self, column: &str, counts: Counts) -> Result<Counts> {
        match column {
            "minister" | "signer" => join_spellings(counts, person_key),
            "person" | "court" | "offences" => by_item(counts),
            _ => Ok(counts),
        }
    }

    fn layout(&self) -> RowLayout {
        let shown: &[&str] = match self.kind {
            ReportKind::Pardons => &["person", "court", "offences", "title"],
            ReportKind::Nationality => &["person", "title"],
            ReportKind::Signatures => &self.signature_columns,
            _ => &["images", "section", "department"],
        };
        let own = self
            .own
            .iter()
            .map(|field| Column::new(field.name().trim_start_matches('_'), field.kind()));
        let shown = ["id", "date"].iter().chain(shown).map(|&name| name.to_owned());
        RowLayout { own: own.collect(), shown: shown.collect(), ..RowLayout::default() }
    }

    fn find(&self, table: &Table, rows: &FixedBitSet, sink: &mut Sink) -> Result<()> {
        let members = self.members(table, rows)?;
        let names: Vec<&str> = self.own.iter().map(|field| field.name()).collect();
        for (&row, own) in members.iter().zip(table.rows(&names, &members)?) {
            if self.is_wanted_minister(&own) {
                sink.hit(row as usize, 0, || own.clone())?;
            }
        }
        Ok(())
    }
}
