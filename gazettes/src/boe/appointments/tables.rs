//! The people whom a table appoints.

use crisol_text::letters;

use super::listed::{Listed, is_vacant, listed_name};
use crate::blocks::{Cell, is_header};
use crate::boe::values::without_stop;
use crate::pattern::pattern;
use crate::reports::Action;

/// A table whose header is not marked as one has it among its first rows.
const HEADER_ROWS_MAX: usize = 3;
/// A row with fewer values is a heading.
const VALUES_MIN: usize = 3;

pub(super) struct Columns {
    width: usize,
    /// For each person of a row, the action if the header says it, and the columns of the name. Those are
    /// several if the surnames and the given name have one each.
    people: Vec<(Option<Action>, Vec<usize>)>,
    post: Option<usize>,
    /// Where the person is sent, which stands for the post if nothing better does.
    destination: Option<usize>,
}

impl Columns {
    fn of(table: &[Vec<Cell>], header_rows: usize) -> Option<Self> {
        let header = &table[..header_rows];
        let width = header.iter().map(Vec::len).max()?;
        // By column, its own label and all the labels above it.
        let labels = Vec::from_iter((0..width).map(|column| {
            let cells = header.iter().filter_map(|row| row.get(column));
            let texts = cells.map(|cell| letters::fold(&cell.origin(table).text()));
            let texts = Vec::from_iter(texts.filter(|text| !text.is_empty()));
            (texts.last().cloned().unwrap_or_default(), texts.join(" "))
        }));
        let matching = |pattern: &regex::Regex| {
            Vec::from_iter((0..width).filter(|&column| pattern.is_match(&labels[column].0)))
        };
        let mut name = matching(pattern!(r"apellido|^nombre\.?$"));
        if name.is_empty() {
            let other = pattern!(
                r"^(?:aspirante|adjudicatari|interesad|funcionari[oa]s?(?:/a)?\b|persona\b|candidat|nombre (?:completo|de la persona|del (?:aspirante|funcionario)))"
            );
            name = matching(other).into_iter().take(1).collect();
        }
        let mut people = Vec::from_iter((!name.is_empty()).then(|| (None, name.clone())));
        if people.is_empty() {
            let of = |action, pattern| {
                matching(pattern).into_iter().map(move |column| (Some(action), vec![column]))
            };
            people.extend(
                of(Action::Dismissed, pattern!(r"^cesa"))
                    .chain(of(Action::Appointed, pattern!(r"^(?:se )?nombra"))),
            );
        }
        let is_new = |column: &usize| {
            let (own, all) = &labels[*column];
            !name.contains(column)
                && !pattern!(r"procedencia|actual|anterior|origen|cese|datos personales")
                    .is_match(all)
                && !pattern!(r"^(?:cod|id |n\.? ?[oº°]|num|nivel|localidad|provincia|tipo)")
                    .is_match(own)
        };
        let post = matching(pattern!(r"puesto|denominacion|plaza|cargo")).into_iter().find(is_new);
        let destination = matching(pattern!(r"destino")).into_iter().find(is_new);
        (!people.is_empty()).then_some(Self { width, people, post, destination })
    }
}

/// A table with no header goes on from `columns`, those of the table before it.
pub(super) fn read(
    table: &[Vec<Cell>],
    columns: &mut Option<Columns>,
) -> Vec<(Option<Action>, Listed)> {
    let marked = table.iter().take_while(|row| is_header(row)).count();
    let mut heights =
        if marked > 0 { marked..=marked } else { 1..=HEADER_ROWS_MAX.min(table.len()) };
    let header = heights.find_map(|rows| Some((rows, Columns::of(table, rows)?)));
    let header_rows = header.as_ref().map_or(0, |(rows, _)| *rows);
    let width = table.iter().map(Vec::len).max();
    let earlier = columns.take().filter(|earlier| marked == 0 && Some(earlier.width) == width);
    *columns = header.map(|(_, columns)| columns).or(earlier);
    let Some(columns) = columns else { return Vec::new() };
    let rows = table[header_rows..].iter().filter(|row| !is_header(row));
    let entries = rows.flat_map(|row| {
        columns
            .people
            .iter()
            .filter_map(|(action, name)| Some((*action, columns.entry(table, row, name)?)))
    });
    entries.collect()
}

impl Columns {
    fn entry(&self, table: &[Vec<Cell>], row: &[Cell], name: &[usize]) -> Option<Listed> {
        let texts = Vec::from_iter(row.iter().map(Cell::text));
        let cells = Vec::from_iter(name.iter().filter_map(|&column| row.get(column)));
        let person = match cells[..] {
            [only] => listed_name(&only.text())
                .or_else(|| only.paragraphs().iter().find_map(|it| listed_name(it))),
            _ => listed_name(
                &Vec::from_iter(cells.iter().filter_map(|it| without_stop(&it.text()))).join(" "),
            ),
        };
        if person.as_deref().map_or_else(|| texts.iter().any(|text| is_vacant(text)), is_vacant) {
            return Some(Listed::Vacant);
        }
        let values = texts.iter().filter(|text| !text.is_empty()).count();
        let is_named = cells.iter().any(|cell| !cell.paragraphs().is_empty());
        let is_heading = values == 1 && self.width > name.len();
        if is_heading || !is_named || (person.is_none() && values < VALUES_MIN.min(self.width)) {
            return None;
        }
        let value = |column: Option<usize>| {
            without_stop(row.get(column?)?.origin(table).text().trim_start_matches(['–', '-', ' ']))
        };
        Some(Listed::Person {
            person,
            post: value(self.post),
            fallback_post: value(self.destination),
        })
    }
}
