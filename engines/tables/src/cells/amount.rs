//! Numbers as spreadsheets and reports show them: with a unit, or with an accountant's minus.

use super::number::{self, Mark};

pub(crate) const PERCENT: &str = "%";
const CURRENCY_SIGNS: [&str; 16] =
    ["€", "$", "£", "¥", "₹", "₽", "₩", "₺", "₪", "₱", "US$", "R$", "C$", "A$", "MX$", "zł"];
const CURRENCY_CODES: [&str; 20] = [
    "USD", "CHF", "JPY", "CNY", "CAD", "AUD", "NZD", "MXN", "ARS", "BRL", "CLP", "COP", "PEN",
    "INR", "SEK", "NOK", "DKK", "PLN", "CZK", "ZAR",
];
/// These may follow the digits with no space. Any other letters there make a code, as in `12B`.
const SYMBOLS: [&str; 43] = [
    "mm", "cm", "m", "km", "ft", "mi", "m2", "m²", "m3", "m³", "km2", "km²", "ha", "mg", "g", "kg",
    "Kg", "t", "lb", "lbs", "oz", "ml", "cl", "l", "ms", "min", "h", "km/h", "m/s", "mph", "°",
    "°C", "ºC", "°F", "kW", "kWh", "MW", "MWh", "KB", "MB", "GB", "TB", "‰",
];
/// After a number, these make a time, a year or a bearing.
const NO_UNITS: [&str; 13] =
    ["am", "pm", "a.m.", "p.m.", "bc", "bce", "ad", "ac", "n", "s", "e", "w", "o"];
const UNIT_CHARACTERS_MAX: usize = 12;
const MINUSES: [char; 3] = ['-', '−', '–'];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Amount<'a> {
    /// Whether they are a number depends on the decimal mark.
    pub(super) digits: &'a str,
    is_negative: bool,
    /// Empty if it has none.
    pub(super) unit: &'a str,
}

pub(super) fn is_currency(unit: &str) -> bool {
    CURRENCY_SIGNS.contains(&unit) || CURRENCY_CODES.contains(&unit)
}

/// One spelling for a unit that has several.
fn usual(unit: &str) -> &str {
    match unit {
        "EUR" | "eur" | "euro" | "euros" | "Euros" => "€",
        "GBP" => "£",
        "ºC" => "°C",
        "Kg" => "kg",
        _ => unit,
    }
}

/// `1 day` and `2 days` have one unit, and `1 m` and `2 ms` do not.
pub(super) fn singular(unit: &str) -> &str {
    unit.strip_suffix('s').filter(|stem| stem.len() > 2 && !stem.ends_with('/')).unwrap_or(unit)
}

fn is_measure(unit: &str, is_spaced: bool) -> bool {
    if SYMBOLS.contains(&unit) || is_spaced && unit == "s" {
        return true;
    }
    let length = unit.chars().count();
    let is_name = unit.starts_with(char::is_uppercase) && length > 3 && !unit.contains('/');
    let is_letter = length == 1 && !"LVKM".contains(unit);
    let is_bearing = unit.starts_with(['°', 'º']);
    is_spaced
        && length <= UNIT_CHARACTERS_MAX
        && unit.starts_with(|it: char| it.is_alphabetic() || "€$£".contains(it))
        && unit.chars().all(|it| it.is_alphabetic() || "/²³23.·€$£".contains(it))
        && !(is_name || is_letter || is_bearing || super::moment::is_month(unit))
        && !NO_UNITS.iter().any(|other| other.eq_ignore_ascii_case(unit))
}

/// What stands on one side of the digits: its unit, and its signs and brackets.
fn side(text: &str) -> (&str, String) {
    let is_sign = |it: char| MINUSES.contains(&it) || "+()".contains(it);
    let unit = text.trim_matches(|it: char| is_sign(it) || it.is_whitespace());
    let signs = text.chars().filter(|it| is_sign(*it));
    (unit, signs.map(|sign| if MINUSES.contains(&sign) { '-' } else { sign }).collect())
}

impl<'a> Amount<'a> {
    pub(super) fn plain(digits: &'a str) -> Self {
        Self { digits, is_negative: false, unit: "" }
    }

    pub(super) fn parse(cell: &'a str) -> Option<Self> {
        let Some(first) = cell.find(|it: char| it.is_ascii_digit()) else {
            // The accounting format shows zero as a dash.
            let (unit, signs) = side(cell);
            return (signs == "-" && is_currency(usual(unit)))
                .then(|| Self { unit: usual(unit), ..Self::plain("0") });
        };
        let start = first - usize::from(cell[..first].ends_with(['.', ',']));
        let is_inside = |it: char| it.is_ascii_digit() || ".,' \u{a0}\u{202f}".contains(it);
        let digits = cell[start..].split(|it| !is_inside(it)).next()?.trim_end();
        let rest = &cell[start + digits.len()..];
        let ((before, signs_before), (after, signs_after)) = (side(&cell[..start]), side(rest));
        let unit = match (usual(before), usual(after)) {
            ("", unit) => unit,
            (unit, "") if is_currency(unit) => unit,
            _ => return None,
        };
        let is_of_accounts = unit.is_empty() || unit == PERCENT || is_currency(unit);
        let is_negative = match (signs_before.as_str(), signs_after.as_str()) {
            ("" | "+", "") => false,
            ("-", "") => true,
            ("", "-") | ("(", ")") if is_of_accounts => true,
            _ => return None,
        };
        (is_of_accounts || is_measure(after, rest.starts_with(char::is_whitespace)))
            .then_some(Self { digits, is_negative, unit })
    }

    pub(super) fn integer(self, mark: Mark) -> Option<i64> {
        number::integer(self.digits, mark).map(|it| if self.is_negative { -it } else { it })
    }

    pub(super) fn float(self, mark: Mark) -> Option<f64> {
        let number = match self.unit {
            // A division would round twice, and 7.1% would not equal 0.071.
            PERCENT => number::float(&format!("{}e-2", self.digits), mark),
            _ => number::float(self.digits, mark),
        };
        // A subtraction gives no negative zero.
        number.map(|it| if self.is_negative { 0.0 - it } else { it })
    }

    /// What its last digit is worth.
    pub(super) fn step(self, mark: Mark) -> f64 {
        let decimals = number::decimals(self.digits, mark) + 2 * usize::from(self.unit == PERCENT);
        0.1_f64.powi(decimals as i32)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_amount_has_a_value_and_a_unit() {
        for (cell, value, unit) in [
            ("99 €", 99.0, "€"),
            ("EUR 99", 99.0, "€"),
            ("-$1,200.50", -1200.5, "$"),
            ("$(1,200)", -1200.0, "$"),
            ("$ -", 0.0, "$"),
            ("7.1%", 0.071, "%"),
            ("(3.6)", -3.6, ""),
            ("3.5-", -3.5, ""),
            ("210.5m", 210.5, "m"),
            ("1 200 €/kg", 1200.0, "€/kg"),
        ] {
            let amount = Amount::parse(cell).unwrap();
            assert_eq!((amount.float(Mark::Point), amount.unit), (Some(value), unit), "{cell}");
        }
    }

    #[test]
    fn other_text_with_digits_is_none() {
        for cell in
            ["12B", "5-year", "3 pm", "3.7 W", "4 mayo", "10 Downing", "(91) 555", "-5-", "A4", "-"]
        {
            assert_eq!(Amount::parse(cell), None, "{cell}");
        }
    }
}
