//! An entry of a list, a form or a table in an act's body.

use super::sentence::honorific;
use crate::pattern::pattern;

pub(super) enum Listed {
    Person {
        person: Option<String>,
        post: Option<String>,
        fallback_post: Option<String>,
    },
    /// A post that nobody got.
    Vacant,
}

pub(super) fn is_vacant(text: &str) -> bool {
    const BYTES_MAX: usize = 40;
    let vacant = pattern!(
        r"(?i)^(?:(?:se declara|declarad[oa]|puesto|plaza) )?(?:desiert[oa]s?|vacante|sin adjudicar|no adjudicad[oa])\.?$"
    );
    text.len() <= BYTES_MAX && vacant.is_match(text)
}

/// A name as a list prints it, in either order.
pub(super) fn listed_name(text: &str) -> Option<String> {
    let text =
        honorific().find(text).filter(|it| it.start() == 0).map_or(text, |it| &text[it.end()..]);
    let name = text.trim().trim_end_matches([' ', '.', '*']).trim_end_matches("(*)").trim_end();
    let is_name = pattern!(r"^\p{L}[\p{L}'’´·.,‐–-]*(?: [\p{L}'’´·.,‐–-]+){1,11}$").is_match(name);
    (is_name || pattern!(r"^\p{L}+,\p{L}+$").is_match(name)).then(|| name.to_owned())
}
