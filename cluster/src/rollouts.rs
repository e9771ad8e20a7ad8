//! Which nodes an upgrade has left behind, and when they stop taking work.

use std::collections::BTreeSet;

use crisol_actors::Role;

use crate::members::{Card, State};

pub(crate) struct Rollouts {
    latest: Option<u32>,
    /// Until then an upgrade is under way, and the old nodes are needed.
    has_taken_over: bool,
}

impl Rollouts {
    pub(crate) fn of(cards: &[Card]) -> Self {
        let latest = cards.iter().filter_map(|card| card.rollout).max();
        let is_ready = |card: &Card| card.state == State::Ready && card.disk_fault.is_none();
        let ready = cards.iter().filter(|card| is_ready(card) && card.rollout.is_some());
        let (new, old): (Vec<_>, Vec<_>) = ready.partition(|card| card.rollout == latest);
        let roles = BTreeSet::from_iter(new.iter().flat_map(|card| &card.roles));
        Self { latest, has_taken_over: new.len() >= old.len() && roles.len() == Role::ALL.len() }
    }

    pub(crate) fn is_outdated(&self, card: &Card) -> bool {
        card.rollout.is_some() && card.rollout < self.latest
    }

    /// It takes no requests, and no work that another node can take.
    pub(crate) fn stands_aside(&self, card: &Card) -> bool {
        card.state != State::Ready || (self.has_taken_over && self.is_outdated(card))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn card(rollout: Option<u32>) -> Card {
        Card { rollout, roles: Role::ALL.into(), ..Card::default() }
    }

    fn aside(cards: &[Card]) -> Vec<bool> {
        cards.iter().map(|card| Rollouts::of(cards).stands_aside(card)).collect()
    }

    #[test]
    fn old_nodes_work_until_the_new_are_as_many() {
        assert_eq!(aside(&[Some(1), Some(1), Some(2)].map(card)), [false; 3]);
        assert_eq!(aside(&[Some(1), Some(2), None].map(card)), [true, false, false]);
    }

    #[test]
    fn old_nodes_work_while_the_new_cannot_do_a_whole_job() {
        let worker = Card { roles: [Role::Worker].into(), ..card(Some(2)) };
        assert_eq!(aside(&[card(Some(1)), worker]), [false, false]);
        let leaving = Card { state: State::Draining, ..card(Some(2)) };
        assert_eq!(aside(&[card(Some(1)), leaving]), [false, true]);
    }

    #[test]
    fn a_card_of_an_earlier_version_has_no_rollout() {
        let json = r#"{"id":1,"name":"a","group":"g0","roles":[],"cores":1,"version":"0.1.0",
            "protocol":1,"state":"ready"}"#;
        assert_eq!(serde_json::from_str::<Card>(json).unwrap().rollout, None);
    }
}
