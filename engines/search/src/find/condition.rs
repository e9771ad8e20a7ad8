//! What a query asks of a document.

/// Terms go by their numbers.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Condition {
    Term(usize),
    Not(Box<Condition>),
    /// With no parts, it holds for every document.
    All(Vec<Condition>),
    Any(Vec<Condition>),
}

impl Condition {
    pub(super) fn negated(self) -> Self {
        match self {
            Self::Not(inner) => *inner,
            other => Self::Not(Box::new(other)),
        }
    }

    /// `None` if it depends on a term of which it is not yet known whether the document has it.
    pub(super) fn holds(&self, has: &[Option<bool>]) -> Option<bool> {
        let first_that_is = |parts: &[Self], decisive: bool| {
            let mut value = Some(!decisive);
            for part in parts {
                match part.holds(has) {
                    Some(found) if found == decisive => return Some(decisive),
                    Some(_) => {}
                    None => value = None,
                }
            }
            value
        };
        match self {
            Self::Term(term) => has[*term],
            Self::Not(inner) => inner.holds(has).map(|holds| !holds),
            Self::All(parts) => first_that_is(parts, false),
            Self::Any(parts) => first_that_is(parts, true),
        }
    }

    /// Visits each term, with whether having it helps the condition to hold.
    pub(super) fn each_term(&self, is_wanted: bool, visit: &mut impl FnMut(usize, bool)) {
        match self {
            Self::Term(term) => visit(*term, is_wanted),
            Self::Not(inner) => inner.each_term(!is_wanted, visit),
            Self::All(parts) | Self::Any(parts) => {
                parts.iter().for_each(|part| part.each_term(is_wanted, visit));
            }
        }
    }

    /// The terms that a document is better for having, in ascending order.
    pub(super) fn wanted_terms(&self) -> Vec<usize> {
        let mut wanted = Vec::new();
        self.each_term(true, &mut |term, is_wanted| wanted.extend(is_wanted.then_some(term)));
        wanted.sort_unstable();
        wanted.dedup();
        wanted
    }

    pub(super) fn depth(&self) -> usize {
        match self {
            Self::Term(_) => 0,
            Self::Not(inner) => inner.depth(),
            Self::All(parts) | Self::Any(parts) => {
                1 + parts.iter().map(Self::depth).max().unwrap_or(0)
            }
        }
    }
}
