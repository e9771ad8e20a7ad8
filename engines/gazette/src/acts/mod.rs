//! What the reports need to know of an act, worked out once, when it is read.

mod grants;
mod ministerial;
mod names;
mod people;
mod royal;

use std::ops::Range;

use crisol_messages::Value;

use crate::document::{Document, Field};
use crate::pattern;

/// Values of `_grant`.
pub(crate) const PARDON: &str = "pardon";
pub(crate) const NATIONALITY: &str = "nationality";
/// Values of `_signed_by`.
pub(crate) const MONARCH: &str = "monarch";
pub(crate) const MINISTER: &str = "minister";

/// A document's body, and what its markup says about where signatures can be.
pub(crate) struct SignedText<'a> {
    pub(crate) text: &'a str,
    /// Tables and quotations, in order. A signature there is some other act's.
    pub(crate) set_apart: &'a [Range<usize>],
    /// The paragraphs marked as the monarch's signature and its countersignature.
    pub(crate) royal_signature: Option<Range<usize>>,
}

impl<'a> SignedText<'a> {
    /// Each line in the act's own voice, with the text that follows it.
    fn own_lines(&self) -> impl Iterator<Item = (&'a str, &'a str)> {
        let (text, set_apart) = (self.text, self.set_apart);
        let mut start = 0;
        text.split('\n').filter_map(move |line| {
            let at = start;
            start += line.len() + 1;
            let next_apart = set_apart.get(set_apart.partition_point(|range| range.end <= at));
            let is_own = next_apart.is_none_or(|range| at < range.start);
            is_own.then(|| (line, text.get(start..).unwrap_or_default()))
        })
    }
}

/// Who signed. A part that cannot be read is empty.
#[derive(Debug, Default, PartialEq, Eq)]
struct Signature {
    monarch: Option<String>,
    office: String,
    minister: String,
    delegated: bool,
    /// Who signed in the minister's place.
    signer: Option<String>,
}

pub(crate) fn derive(document: &mut Document, title: &str, body: &SignedText) {
    let starts_with =
        |word: &str| title.get(..word.len()).is_some_and(|start| start.eq_ignore_ascii_case(word));
    // The title decides, since `rango` files some royal decree-laws as regional acts.
    let signature = if starts_with("Real Decreto") {
        royal::signature(body)
    } else if starts_with("Orden") || starts_with("Resoluci") {
        let by_a_ministry = names::is_ministry(document.text(Field::Department));
        ministerial::signature(body, starts_with("Orden") && by_a_ministry)
    } else {
        None
    };

    if let Some((grant, person)) = grants::granted(title) {
        document[Field::Grant] = grant.into();
        document[Field::Person] = person.into();
        if grant == PARDON {
            let (court, offences) = grants::conviction(body.text);
            document[Field::Court] = court.into();
            document[Field::Offences] = offences.into();
        }
    }
    if let Some(signature) = signature {
        document[Field::SignedBy] =
            if signature.monarch.is_some() { MONARCH } else { MINISTER }.into();
        document[Field::Monarch] = signature.monarch.into();
        document[Field::Office] = signature.office.into();
        // Orders do not print the name in capitals, as decrees do.
        document[Field::Minister] = signature.minister.to_uppercase().into();
        document[Field::Delegated] = Value::Boolean(signature.delegated);
        document[Field::Signer] = signature.signer.into();
    }
}

#[cfg(test)]
mod tests;
