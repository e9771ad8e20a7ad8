//! What the reports need to know of an act, worked out once, when it is read.

mod grants;
mod ministerial;
mod names;
mod people;
mod royal;
mod signature;

use crisol_messages::Value;

pub(super) use self::names::person;
pub(crate) use self::signature::SignedText;
use crate::document::{Document, Field, MINISTER, MONARCH, PARDON};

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
