//! What a presidential document is, when it was signed, and by whom. Its XML has only a picture of
//! the signature.

use jiff::civil::{Date, date};

use super::body::Facts;
use crate::dates;
use crate::document::{self, Document, Field};
use crate::pattern::pattern;

/// Each with the years in whose January the term began and ended.
const TERMS: [(&str, i16, i16); 6] = [
    ("William J. Clinton", 1993, 2001),
    ("George W. Bush", 2001, 2009),
    ("Barack Obama", 2009, 2017),
    ("Donald Trump", 2017, 2021),
    ("Joseph R. Biden Jr.", 2021, 2025),
    ("Donald Trump", 2025, 2029),
];
const FORMS: [(&str, &str); 6] = [
    ("EXECORD", "Executive Order"),
    ("PROCLA", "Proclamation"),
    ("PRMEMO", "Memorandum"),
    ("PRNOTICE", "Notice"),
    ("DETERM", "Determination"),
    ("PRORDER", "Order"),
];

pub(super) fn derive(document: &mut Document, facts: &Facts) {
    let only_date = |line: &String| dates::only(dates::in_text(line, false));
    let signed_on = facts.captions.iter().chain([&facts.dateline]).find_map(only_date);
    let number = pattern!(r"(?i)^(?:executive order|proclamation|.*\bNo\.) ([0-9][-–0-9]*)");
    let number = facts.captions.iter().find_map(|line| Some(number.captures(line)?[1].to_owned()));
    let form = FORMS.into_iter().find(|(element, _)| *element == facts.form);
    let president = president(signed_on, &facts.signature, document.text(Field::Text));
    document[Field::President] = president.into();
    document[Field::SignedOn] = signed_on.into();
    document[Field::OfficialNumber] = number.map(|it| it.replace('–', "-")).into();
    document[Field::Subsection] = form.map(|(_, name)| name).into();
    document[Field::SignedBy] = document::PRESIDENT.into();
}

/// Two presidents hold office on the day of an inauguration. The document must then name one.
fn president(signed_on: Option<Date>, signature: &str, text: &str) -> Option<&'static str> {
    let was_in_office = |&(_, first, last): &(&str, i16, i16)| {
        signed_on.is_none_or(|day| (date(first, 1, 20)..=date(last, 1, 20)).contains(&day))
    };
    let possible = Vec::from_iter(TERMS.into_iter().filter(was_in_office).map(|(name, ..)| name));
    if let [only] = possible[..] {
        return Some(only);
    }
    let own = pattern!(r"\bI, ([A-Z][A-Za-z., ]{5,30}), President of").captures(text);
    let named = own.map_or(signature.to_owned(), |it| it[1].to_owned()).to_lowercase();
    possible.into_iter().find(|name| {
        let surname = name.trim_end_matches(" Jr.").rsplit(' ').next().unwrap_or(name);
        named.contains(&surname.to_lowercase())
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_day_of_an_inauguration_does_not_say_who_signed() {
        let day = Some(date(2021, 1, 20));
        assert_eq!(president(Some(date(2021, 1, 19)), "", ""), Some("Donald Trump"));
        assert_eq!(president(day, "", ""), None);
        assert_eq!(president(day, "BIDEN.EPS", ""), Some("Joseph R. Biden Jr."));
        let text = "I, DONALD J. TRUMP, President of the United States";
        assert_eq!(president(day, "", text), Some("Donald Trump"));
        assert_eq!(president(Some(date(2030, 1, 1)), "", ""), None);
    }
}
