//! Values as the BOE's prose writes them.

use crisol_messages::Period;
use jiff::civil::Date;

use crate::pattern::pattern;

const MONTHS: [&str; 12] =
    ["ene", "feb", "mar", "abr", "may", "jun", "jul", "ago", "se", "oct", "nov", "dic"];

/// Without the stop that ends its sentence, unless that also ends an abbreviation such as `S.L.`
pub(super) fn without_stop(text: &str) -> Option<String> {
    let text = text.trim().trim_end_matches([',', ';', ':', ' ']);
    let mut end = text.chars().rev().skip(1);
    let is_abbreviation =
        end.next().is_some_and(char::is_alphabetic) && end.find(|&c| c != ' ') == Some('.');
    let bare = text.strip_suffix('.').filter(|_| !is_abbreviation).unwrap_or(text).trim_end();
    bare.contains(char::is_alphanumeric).then(|| bare.to_owned())
}

/// The first one in a text.
pub(super) fn date_in(text: &str) -> Option<Date> {
    let written = pattern!(
        r"([0-9]{1,2})(?: de |[-/.])([a-zA-Z]+|[0-9]{1,2})(?: del? |[-/.])([12]\.?[0-9]{3})"
    );
    let Some(found) = written.captures(text) else {
        return Period::day(text.trim_end_matches('.'));
    };
    let name = found[2].to_lowercase();
    let month =
        MONTHS.iter().position(|month| name.starts_with(month)).map(|place| place as i8 + 1);
    let month = month.or_else(|| name.parse().ok())?;
    Date::new(found[3].replace('.', "").parse().ok()?, month, found[1].parse().ok()?).ok()
}

/// In cents. `None` unless the text has just one number, in euros, with nothing ambiguous about it.
/// Of an amount before and after tax, it takes the one before, as the notices since 2018 give.
pub(super) fn amount_in(text: &str, is_in_euros: bool) -> Option<i64> {
    let net = pattern!(concat!(
        r"(?i)importe neto:? (.*?)(?:importe total|$)",
        r"|(?:^|[ (])([0-9][0-9.,]* ?(?:euros|€)),? \(?(?:IVA excluido|IVA no incluido|sin IVA|más [^;]*IVA)"
    ));
    let net = net.captures(text).and_then(|found| found.get(1).or(found.get(2)));
    let text = net.map_or(text, |found| found.as_str());
    let amounts =
        pattern!(r"(?i)(-?[0-9](?:[0-9.,']| [0-9]{3})*) ?(%|por 100|€|eur|pesetas|ptas|[a-z$£]*)");
    let mut found = Vec::from_iter(amounts.captures_iter(text).map(|it| it.extract::<2>().1));
    found.retain(|[_, unit]| !["%", "por 100", "pesetas", "ptas"].contains(&&*unit.to_lowercase()));
    let [[number, unit]] = found[..] else { return None };
    if !(unit == "€" || unit.eq_ignore_ascii_case("eur") || (is_in_euros && unit.is_empty())) {
        return None;
    }
    let spelling =
        pattern!(r"^([0-9]{1,3}(?:[. ][0-9]{3}){0,3}|[0-9]{1,12})(?:[,']([0-9]{1,2}))?[.,]?$");
    let parts = spelling.captures(number)?;
    let euros: i64 = parts[1].replace(['.', ' '], "").parse().ok()?;
    let cents: i64 = format!("{:0<2}", parts.get(2).map_or("", |it| it.as_str())).parse().ok()?;
    Some(euros * 100 + cents)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_amount_is_read_or_left_empty_and_never_guessed() {
        for (text, expected) in [
            ("16.472,18 euros.", Some(1_647_218)),
            ("1.500 € (21 % de IVA incluido).", Some(150_000)),
            ("2500,5 Euros", Some(250_050)),
            ("Importe neto: 100,00 euros. Importe total: 121,00 euros.", Some(10_000)),
            ("1.663.860 pesetas (10.000 euros).", Some(1_000_000)),
            ("121,00 euros (IVA incluido), 100,00 euros (IVA excluido)", Some(10_000)),
            ("100,00 euros, más 21,00 euros de IVA", Some(10_000)),
            ("1.663.860 pesetas.", None),
            ("16.472,18 dólares.", None),
            ("16.472,18", None),
            ("1,500 euros", None),
            ("15.50 euros", None),
            ("3 millones de euros", None),
            ("100,00 euros y 200,00 euros", None),
            ("Según precios unitarios.", None),
        ] {
            assert_eq!(amount_in(text, false), expected, "{text}");
        }
        assert_eq!(amount_in("16.472,18.", true), Some(1_647_218));
    }

    #[test]
    fn dates_and_stops_are_read_as_they_are_written() {
        for text in ["1 de Septiembre de 2.031.", "01/09/2031", "2031-09-01."] {
            assert_eq!(date_in(text), Some(jiff::civil::date(2031, 9, 1)), "{text}");
        }
        assert_eq!(date_in("31 de febrero de 2031"), None);
        for (text, bare) in
            [("Faros, S. L.", "Faros, S. L."), ("Faros SL.", "Faros SL"), ("1.2.", "1.2")]
        {
            assert_eq!(without_stop(text).as_deref(), Some(bare));
        }
    }
}
