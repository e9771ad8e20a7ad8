//! The people whom labelled paragraphs appoint: `Puesto: Gerente. … Apellidos y nombre: Vega Soto, Ana.`

use crisol_text::letters;

use super::listed::{Listed, is_vacant, listed_name};
use crate::boe::values::without_stop;
use crate::pattern::pattern;

enum Value {
    Person(Option<String>),
    Post(String),
    /// The body of civil servants, which is the post only in a form that has no other.
    Corps(String),
    Vacant,
}

#[derive(Default)]
pub(super) struct Form {
    values: Vec<Value>,
    /// Whether the labels now describe the post that the person leaves.
    is_former: bool,
}

impl Form {
    pub(super) fn read(&mut self, paragraph: &str) {
        let labels = pattern!(
            r"(?:^|[.:;] )(?:[0-9]+\. |[–-] )?((?:N\.[º°] |\p{Lu}\.)*\p{L}[\p{L}/, ]{0,50}\.?):"
        );
        let labels = Vec::from_iter(
            labels.captures_iter(paragraph).filter_map(|it| it.get(0).zip(it.get(1))),
        );
        for (place, (whole, label)) in labels.iter().enumerate() {
            let end = labels.get(place + 1).map_or(paragraph.len(), |(next, _)| next.start());
            let value = paragraph[whole.end()..end].trim();
            // A label can lead straight to another, whose colon the pattern could not use twice.
            match value
                .split_once(": ")
                .filter(|(inner, _)| inner.len() < 40 && !inner.contains('.'))
            {
                Some((inner, value)) => {
                    self.add(label.as_str(), "");
                    self.add(inner, value);
                }
                None => self.add(label.as_str(), value),
            }
        }
    }

    fn add(&mut self, label: &str, value: &str) {
        let label = letters::fold(label);
        if pattern!(r"procedencia|de cese|actual|anterior").is_match(&label) {
            self.is_former = true;
        } else if pattern!(r"adjudicad|convocad|de orden|^orden|^convocatoria").is_match(&label) {
            self.is_former = false;
        }
        let is_name = pattern!(
            r"^(?:apellidos|nombre(?:$| y apellidos)|adjudicatari|(?:funcionari\S+|persona) adjudicatari)"
        );
        let is_post = pattern!(
            r"^(?:puesto(?: de trabajo)?(?: adjudicado| convocado)?|denominacion(?: del puesto)?(?: de trabajo)?|cargo)$"
        );
        let Some(text) = without_stop(value) else { return };
        if is_vacant(&text) {
            self.values.push(Value::Vacant);
        } else if is_name.is_match(&label) {
            self.is_former = false;
            self.values.push(Value::Person(listed_name(value)));
        } else if is_post.is_match(&label) && !self.is_former {
            self.values.push(Value::Post(text));
        } else if label == "cuerpo" {
            self.values.push(Value::Corps(text));
        }
    }

    /// A form gives each post either before its person or after.
    pub(super) fn finish(mut self) -> Vec<Listed> {
        if self.values.iter().any(|value| matches!(value, Value::Post(_))) {
            self.values.retain(|value| !matches!(value, Value::Corps(_)));
        }
        let has_people_first = matches!(self.values.first(), Some(Value::Person(_)));
        if has_people_first {
            self.values.reverse();
        }
        let (mut listed, mut post) = (Vec::new(), None);
        for value in self.values {
            match value {
                Value::Post(text) | Value::Corps(text) => post = Some(text),
                Value::Person(person) => {
                    listed.push(Listed::Person { person, post: post.take(), fallback_post: None })
                }
                Value::Vacant => {
                    post = None;
                    listed.push(Listed::Vacant);
                }
            }
        }
        if has_people_first {
            listed.reverse();
        }
        listed
    }
}
