//! Comparing people's names, however they are spelt.

use crisol_text::letters;

use crate::pattern::pattern;

pub fn name_key(name: &str) -> String {
    let folded = letters::fold(&letters::normalize(name));
    folded
        .split(|c: char| !c.is_alphanumeric())
        .filter(|word| !word.is_empty())
        .collect::<Vec<_>>()
        .join(" ")
}

/// What every spelling of one name has in common.
pub fn person_key(name: &str) -> String {
    let name = pattern!(r"(?i)\bM\.? ?ª").replace_all(name, "MARIA");
    name_key(&name).replace(' ', "")
}

/// The same, for names that may be in the order of official lists: `Vega Soto, Ana de la`.
pub fn unordered_person_key(name: &str) -> String {
    let (surnames, given) = name.split_once(',').unwrap_or((name, ""));
    person_key(&format!("{given} {surnames}"))
}

/// Any stretch of the name, or some of its words in order, as when a middle name is left out.
pub fn names_match(typed: &str, name: &str) -> bool {
    let mut words = name.split(' ');
    let joined = |name: &str| name.replace(' ', "");
    let spans_words = typed.contains(' ') && joined(name).contains(&joined(typed));
    name.contains(typed)
        || spans_words
        || typed.split(' ').all(|typed| words.any(|word| word == typed))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_minister_is_found_by_any_part_of_the_name() {
        let name = name_key("MARÍA LUZ IBÁÑEZ-ROJO DE LA SERNA");
        for typed in ["ibanez", "Ibáñez Rojo", "maria ibañez", "SERN", "luz  serna"] {
            assert!(names_match(&name_key(typed), &name), "{typed}");
        }
        for typed in ["luz maría", "ibáñez soto"] {
            assert!(!names_match(&name_key(typed), &name), "{typed}");
        }
    }
}
