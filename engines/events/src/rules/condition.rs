//! Boolean conditions over tests of any type.

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Condition<T> {
    Is(bool),
    Test(T),
    Not(Box<Self>),
    /// At least one, and no more than there are parts, if it comes from [`Self::at_least`].
    AtLeast(usize, Vec<Self>),
}

impl<T> Condition<T> {
    pub(crate) fn at_least(mut needed: usize, mut parts: Vec<Self>) -> Self {
        parts.retain(|part| {
            needed = needed.saturating_sub(usize::from(matches!(part, Self::Is(true))));
            !matches!(part, Self::Is(_))
        });
        match parts.len() {
            count if needed == 0 || needed > count => Self::Is(needed == 0),
            1 => parts.remove(0),
            _ => Self::AtLeast(needed, parts),
        }
    }

    pub(crate) fn any(parts: Vec<Self>) -> Self {
        Self::at_least(1, parts)
    }

    pub(crate) fn all(parts: Vec<Self>) -> Self {
        Self::at_least(parts.len(), parts)
    }

    pub(crate) fn negated(self) -> Self {
        match self {
            Self::Is(holds) => Self::Is(!holds),
            Self::Not(inner) => *inner,
            other => Self::Not(Box::new(other)),
        }
    }

    /// With something else in place of each test, and without what that makes certain.
    pub(crate) fn map<U>(&self, replace: &mut impl FnMut(&T) -> Condition<U>) -> Condition<U> {
        match self {
            Self::Is(holds) => Condition::Is(*holds),
            Self::Test(test) => replace(test),
            Self::Not(inner) => inner.map(replace).negated(),
            Self::AtLeast(needed, parts) => {
                Condition::at_least(*needed, parts.iter().map(|part| part.map(replace)).collect())
            }
        }
    }

    pub(crate) fn each_test(&self, visit: &mut impl FnMut(&T)) {
        match self {
            Self::Is(_) => {}
            Self::Test(test) => visit(test),
            Self::Not(inner) => inner.each_test(visit),
            Self::AtLeast(_, parts) => parts.iter().for_each(|part| part.each_test(visit)),
        }
    }

    pub(crate) fn holds(&self, passes: &mut impl FnMut(&T) -> bool) -> bool {
        match self {
            Self::Is(holds) => *holds,
            Self::Test(test) => passes(test),
            Self::Not(inner) => !inner.holds(passes),
            Self::AtLeast(needed, parts) => {
                let (mut needed, mut spare) = (*needed, parts.len() - needed);
                for part in parts {
                    match part.holds(passes) {
                        true if needed == 1 => return true,
                        true => needed -= 1,
                        false if spare == 0 => return false,
                        false => spare -= 1,
                    }
                }
                false
            }
        }
    }

    /// The tests by which it holds: those that pass, in parts that hold, and under no `not`.
    pub(crate) fn reasons<'a>(
        &'a self,
        passes: &mut impl FnMut(&T) -> bool,
        found: &mut Vec<&'a T>,
    ) {
        match self {
            Self::Test(test) if passes(test) => found.push(test),
            Self::AtLeast(_, parts) if self.holds(passes) => {
                parts.iter().for_each(|part| part.reasons(passes, found));
            }
            _ => {}
        }
    }

    /// Tests of which one must pass if this holds, at the least cost. A test with no cost is no use.
    ///
    /// Of parts of which k must hold, leaving out any k − 1 still leaves one that holds.
    pub(crate) fn triggers(&self, cost: &impl Fn(&T) -> Option<f64>) -> Option<(f64, Vec<&T>)> {
        match self {
            Self::Is(_) | Self::Not(_) => None,
            Self::Test(test) => Some((cost(test)?, vec![test])),
            Self::AtLeast(needed, parts) => {
                let mut usable =
                    Vec::from_iter(parts.iter().filter_map(|part| part.triggers(cost)));
                usable.sort_by(|a, b| a.0.total_cmp(&b.0));
                let chosen = usable.get(..=parts.len() - needed)?;
                let tests = chosen.iter().flat_map(|(_, tests)| tests.iter().copied());
                Some((chosen.iter().map(|(cost, _)| cost).sum(), tests.collect()))
            }
        }
    }
}
