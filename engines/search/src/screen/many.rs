//! Many lists of names on one document, as one list.

use std::collections::BTreeMap;

use crisol_core::Stop;
use crisol_messages::Result;
use crisol_survey::many::{Hit, HitSink};
use crisol_text::folded::Folded;

use super::finder::{keep_best, quality};
use super::first_words::Scratch;
use super::list::List;
use super::mention::Text;
use crate::context;

pub(crate) struct ManyLists {
    list: List,
    /// By name, the searches that have it.
    users: Vec<Vec<usize>>,
}

impl ManyLists {
    /// Each list comes with the number of its search.
    pub(crate) fn new(lists: &[(usize, &[String])]) -> Self {
        let mut users: BTreeMap<&str, Vec<usize>> = BTreeMap::new();
        for (search, names) in lists {
            for name in names.iter().map(|name| name.trim()).filter(|name| !name.is_empty()) {
                let users = users.entry(name).or_default();
                users.extend((users.last() != Some(search)).then_some(search));
            }
        }
        let list = List::new(users.keys().map(|&name| name.to_owned()).collect());
        Self { list, users: users.into_values().collect() }
    }

    /// Gives a function that takes a document's row and its text.
    pub(crate) fn finder(
        &self,
        stop: &Stop,
    ) -> impl FnMut(usize, &[u8], &mut dyn HitSink) -> Result<()> {
        let mut folded = Folded::default();
        let mut scratch = Scratch::default();
        move |row, original, sink| {
            if self.users.is_empty() {
                return Ok(());
            }
            folded.set(original);
            let mut best = BTreeMap::new();
            let mut keep = |hit| keep_best(&mut best, hit, 0);
            self.list.each_hit(
                Text { original, folded: &folded },
                &mut scratch,
                stop,
                &mut keep,
            )?;
            for (number, (is_variant, place)) in best {
                let name = &self.list.typed[number];
                for &search in &self.users[number] {
                    if sink.wants(search, row)? {
                        let hit = Hit {
                            place: Some(place.start),
                            context: context::values(
                                original,
                                &place,
                                std::slice::from_ref(&place),
                            ),
                            found: vec![name.clone()],
                            name: Some((name.clone(), quality(is_variant))),
                        };
                        sink.take(search, row, hit)?;
                    }
                }
            }
            Ok(())
        }
    }
}
