//! The legal forms that end companies' names.

use crisol_text::folded::{Folded, is_word};
use crisol_text::words::{follows_word, is_word_at, run_end, without_signs};

/// The spellings of each form, [folded](crisol_text::folded) and without signs. Forms with the same
/// first item differ only in a detail, such as having a single owner.
const FORMS: &[(&str, &[&str])] = &[
    (
        "sl",
        &["sl", "srl", "sociedadlimitada", "sociedadderesponsabilidadlimitada", "societatlimitada"],
    ),
    ("sl", &["slu", "slunipersonal", "slsociedadunipersonal", "sociedadlimitadaunipersonal"]),
    ("sl", &["slp", "slprofesional", "sociedadlimitadaprofesional"]),
    ("sl", &["slpu"]),
    ("sl", &["sll", "sociedadlimitadalaboral"]),
    ("sl", &["slne", "sociedadlimitadanuevaempresa"]),
    ("sa", &["sa", "sociedadanonima", "societatanonima"]),
    ("sa", &["sau", "saunipersonal", "sasociedadunipersonal", "sociedadanonimaunipersonal"]),
    ("sa", &["sal", "sociedadanonimalaboral"]),
    ("sa", &["sad", "sociedadanonimadeportiva"]),
    ("sa", &["sae", "sociedadanonimaespanola"]),
    ("sa", &["sme", "sasme", "smesa", "sasmemp", "smempsa"]),
    ("coop", &["scoop", "sdadcoop", "soccoop", "sociedadcooperativa"]),
    ("coop", &["sccl"]),
    ("sc", &["sc", "sociedadcivil"]),
    ("sc", &["scp", "sociedadcivilprofesional", "sociedadcivilparticular"]),
    ("cb", &["cb", "comunidaddebienes"]),
    ("aie", &["aie", "agrupaciondeintereseconomico"]),
    ("ltd", &["ltd", "limited"]),
    ("inc", &["inc", "incorporated"]),
    ("llc", &["llc"]),
    ("gmbh", &["gmbh"]),
    ("bv", &["bv"]),
];
/// In `Faros», S.L.`, three signs stand before the form.
const SIGNS_MAX: usize = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LegalForm(usize);

impl LegalForm {
    /// As `S.L.` is of `S.L.U.`
    pub fn is_kin_of(self, other: Self) -> bool {
        FORMS[self.0].0 == FORMS[other.0].0
    }
}

/// Each form that starts at a word of a folded text, with where it ends. `S. A. U.` gives two.
pub fn forms_at(text: &[u8], start: usize) -> Vec<(LegalForm, usize)> {
    let mut found = Vec::new();
    let (mut letters, mut at) = (Vec::new(), start);
    while is_word_at(text, at) {
        let end = run_end(text, at, is_word);
        letters.extend(&text[at..end]);
        let mut may_go_on = false;
        for (number, (_, spellings)) in FORMS.iter().enumerate() {
            for spelling in spellings.iter().filter(|it| it.as_bytes().starts_with(&letters)) {
                may_go_on = true;
                found.extend((spelling.len() == letters.len()).then_some((LegalForm(number), end)));
            }
        }
        if !may_go_on {
            break;
        }
        at = end + text[end..].iter().take(SIGNS_MAX).take_while(|it| b"., (".contains(it)).count();
    }
    found
}

/// The form that ends a folded name, and where that form starts.
pub fn form_of(name: &[u8]) -> Option<(LegalForm, usize)> {
    let first = name.iter().position(|&byte| is_word(byte))?;
    let end = name.iter().rposition(|&byte| is_word(byte))? + 1;
    let starts = (first + 1..end).filter(|&at| is_word(name[at]) && !follows_word(name, at));
    let ending = |start| forms_at(name, start).pop().filter(|(_, form_end)| *form_end == end);
    starts.into_iter().find_map(|start| Some((ending(start)?.0, start)))
}

/// What every spelling of one company's name has in common.
pub fn company_key(name: &str) -> Vec<u8> {
    let folded = Folded::of(name);
    let text = folded.bytes();
    let form = form_of(text);
    let mut key = without_signs(&text[..form.map_or(text.len(), |(_, start)| start)]);
    key.extend(form.into_iter().flat_map(|(form, _)| FORMS[form.0].0.bytes()));
    key
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_company_is_the_same_however_its_form_is_spelt() {
        let key = company_key("Brochas Roca, S.L.");
        for same in ["BROCHAS ROCA SL", "brochas-roca,s. l. u.", "Brochas Roca Sociedad Limitada"] {
            assert_eq!(company_key(same), key, "{same}");
        }
        for other in ["Brochas Roca, S.A.", "Brochas Roca", "Brochas SL Roca"] {
            assert_ne!(company_key(other), key, "{other}");
        }
    }
}
