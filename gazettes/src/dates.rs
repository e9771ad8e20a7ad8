//! Dates as gazettes print them, in the languages of Europe's and America's.

use std::collections::BTreeSet;

use crisol_text::letters::fold;
use jiff::civil::Date;

use crate::pattern::pattern;

/// Folded. They are English, Spanish, French, Portuguese, Italian, German, Dutch, Catalan, Galician
/// and Greek.
const MONTHS: [&str; 12] = [
    "january enero janvier janeiro gennaio januar januari gener xaneiro ιανουαριου",
    "february febrero fevrier fevereiro febbraio februar februari febrer febreiro φεβρουαριου",
    "march marzo mars marco marz maart marc μαρτιου",
    "april abril avril aprile απριλιου",
    "may mayo mai maio maggio mei maig μαιου",
    "june junio juin junho giugno juni juny xuno ιουνιου",
    "july julio juillet julho luglio juli juliol xullo ιουλιου",
    "august agosto aout augustus agost αυγουστου",
    "september septiembre setiembre septembre setembro settembre setembre σεπτεμβριου",
    "october octubre octobre outubro ottobre oktober οκτωβριου",
    "november noviembre novembre novembro νοεμβριου",
    "december diciembre decembre dezembro dicembre dezember desembre decembro δεκεμβριου",
];
const ROMAN_MONTHS: [&str; 12] =
    ["i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix", "x", "xi", "xii"];

fn month(name: &str) -> Option<i8> {
    let place = MONTHS.iter().position(|names| names.split(' ').any(|known| known == name));
    let place = place.or_else(|| ROMAN_MONTHS.iter().position(|known| *known == name));
    place.map(|place| place as i8 + 1).or_else(|| name.parse().ok())
}

fn date(year: &str, month_name: &str, day: &str) -> Option<Date> {
    let year = year.parse().ok().filter(|year| (1700..2200).contains(year))?;
    Date::new(year, month(month_name)?, day.parse().ok()?).ok()
}

/// Each day that a text may name. `03/04/2020` gives two, unless days are known to come first.
pub(crate) fn in_text(text: &str, is_day_first: bool) -> BTreeSet<Date> {
    let text = fold(text);
    let worded = pattern!(
        r"\b([0-9]{1,2})(?:\.|er|st|nd|rd|th|\.?º)? (?:de |of |d['’])?(\p{L}{3,}),? (?:del? )?([0-9]{4})\b"
    );
    let american = pattern!(r"\b(\p{L}{3,}) ([0-9]{1,2})(?:st|nd|rd|th)?, ?([0-9]{4})\b");
    let numeric = pattern!(r"\b([0-9]{1,2})([-./]) ?([0-9]{1,2}|[ivx]{1,4})[-./] ?([0-9]{4})\b");
    let year_first =
        pattern!(r"(?:^|[^0-9])([0-9]{4})[-./_]([0-9]{1,2})[-./_]([0-9]{1,2})(?:[^0-9]|$)");
    let mut dates = BTreeSet::new();
    dates.extend(worded.captures_iter(&text).filter_map(|it| date(&it[3], &it[2], &it[1])));
    dates.extend(american.captures_iter(&text).filter_map(|it| date(&it[3], &it[1], &it[2])));
    dates.extend(year_first.captures_iter(&text).filter_map(|it| date(&it[1], &it[2], &it[3])));
    for (_, [first, sign, second, year]) in numeric.captures_iter(&text).map(|it| it.extract()) {
        dates.extend(date(year, second, first));
        // Nobody puts the month first between dots.
        dates.extend(date(year, first, second).filter(|_| !is_day_first && sign != "."));
    }
    dates
}

/// Each day that the last part of a path may name.
pub(crate) fn in_file_name(path: &str) -> BTreeSet<Date> {
    let name = path.rsplit('/').next().unwrap_or_default();
    let mut dates = in_text(&name.replace('_', "-"), false);
    dates.extend(in_text(&name.replace(['_', '-'], " "), false));
    let digits = name.split(|c: char| !c.is_ascii_digit()).filter(|digits| digits.len() == 8);
    dates.extend(digits.filter_map(|it| date(&it[..4], &it[4..6], &it[6..])));
    dates
}

/// `None` unless there is just one.
pub(crate) fn only(dates: BTreeSet<Date>) -> Option<Date> {
    dates.first().copied().filter(|_| dates.len() == 1)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shown(dates: BTreeSet<Date>) -> String {
        Vec::from_iter(dates.iter().map(Date::to_string)).join(" ")
    }

    #[test]
    fn a_text_gives_every_day_that_it_may_mean() {
        for (text, expected) in [
            ("Sábado 4 de AGOSTO de 2012", "2012-08-04"),
            ("Friday, April 15, 2016/Rules", "2016-04-15"),
            ("1er août 2020", "2020-08-01"),
            ("5 Αυγούστου 2016", "2016-08-05"),
            ("dijous, 3 d'abril de 2014", "2014-04-03"),
            ("núm. 114 de 16-VI-2025", "2025-06-16"),
            ("7.6.2016", "2016-06-07"),
            ("13/04/2020", "2020-04-13"),
            ("03/04/2020", "2020-03-04 2020-04-03"),
            ("2020-04-03T10:00:00Z", "2020-04-03"),
            ("Ley 3/2020, de 30 de febrero de 2020", ""),
        ] {
            assert_eq!(shown(in_text(text, false)), expected, "{text}");
        }
    }

    #[test]
    fn a_number_in_a_name_is_no_date() {
        for (name, expected) in [
            ("2019-01-02/BOCM-20251101-14.pdf", "2025-11-01"),
            ("bop_2020_09_09.pdf", "2020-09-09"),
            ("acta-5-marzo-2021.pdf", "2021-03-05"),
            ("BOE-A-2012-10477.pdf", ""),
            ("00123456.pdf", ""),
        ] {
            assert_eq!(shown(in_file_name(name)), expected, "{name}");
        }
    }
}
