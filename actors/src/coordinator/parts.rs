//! A write that is made in several commits. See `Engine::in_parts`.

use std::collections::VecDeque;

use crisol_messages::Answer;
use crisol_messages::work::Plan;

/// Empty for any other job.
#[derive(Default)]
pub(super) struct Parts {
    /// The first round of the part that is under way, and of each later one.
    plans: VecDeque<Plan>,
    /// Of the parts that are done.
    answer: Option<Answer>,
}

impl Parts {
    pub(super) fn new(plans: Vec<Plan>) -> Self {
        Self { plans: plans.into(), answer: None }
    }

    pub(super) fn current(&self) -> Option<Plan> {
        self.plans.front().cloned()
    }

    pub(super) fn has_more(&self) -> bool {
        self.plans.len() > 1
    }

    /// Ends the current part. `answer` includes those of the earlier ones.
    pub(super) fn advance(&mut self, answer: Answer) -> Option<Plan> {
        self.answer = Some(answer);
        self.plans.pop_front();
        self.current()
    }

    /// Adds the earlier parts' answers to that of the current one.
    pub(super) fn add_earlier(&self, answer: &mut Answer) {
        let Some(earlier) = self.answer.clone() else { return };
        answer.searched += earlier.searched;
        if let (Some(sum), Some(more)) = (&mut answer.changes, earlier.changes) {
            sum.added += more.added;
            sum.replaced += more.replaced;
            sum.unchanged += more.unchanged;
        }
        for (counter, count) in earlier.stats.counters {
            *answer.stats.counters.entry(counter).or_default() += count;
        }
        // Every part repeats what listing the files turned up.
        answer.refused.extend(earlier.refused);
        answer.refused.sort_unstable();
        answer.refused.dedup();
        answer.warnings.extend(earlier.warnings);
        answer.warnings.sort_unstable();
        answer.warnings.dedup();
    }
}
