//! What a user's words for an act stand for: an id, an address or a name.

use crisol_gazettes::names::name_key;

/// The id in an address of any gazette, or else the text itself.
pub(crate) fn id_in(typed: &str) -> &str {
    let typed = typed.trim();
    let is_address = typed.contains("://") || typed.contains('?') || typed.starts_with("www.");
    let is_pdf = typed.to_lowercase().ends_with(".pdf");
    let in_address = crisol_gazettes::ALL.iter().find_map(|gazette| gazette.id_in(typed));
    in_address.filter(|_| is_address || is_pdf).unwrap_or(typed)
}

/// An act's name, such as `Ley 35/2006`, to compare with others.
#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
pub(crate) struct ActName {
    /// Folded, with a space on each side of each word.
    words: String,
    /// Every name of the act has this, as it is.
    pub(crate) number: String,
}

impl ActName {
    /// `None` if it has no number.
    pub(crate) fn new(name: &str) -> Option<Self> {
        let number = name.split(|c: char| !c.is_ascii_digit()).find(|part| !part.is_empty())?;
        Some(Self { words: format!(" {} ", name_key(name)), number: number.to_owned() })
    }

    /// Either name may leave the date out, and this one may also leave the rank out.
    pub(crate) fn is(&self, name: &str) -> bool {
        if !name.contains(&self.number) {
            return false;
        }
        let other = format!(" {} ", name_key(name));
        let has_no_rank = self.words[1..].starts_with(|c: char| c.is_ascii_digit());
        other.starts_with(&self.words)
            || self.words.starts_with(&other)
            || (has_no_rank && other.contains(&self.words))
    }
}
