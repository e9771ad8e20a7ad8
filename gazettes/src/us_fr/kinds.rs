//! The kinds of document.

/// Each kind of document: its element, which is also its section's code, its type as the API spells
/// it, and its section's name.
pub(super) const KINDS: [[&str; 3]; 5] = [
    ["RULE", "Rule", "Rules and Regulations"],
    ["PRORULE", "Proposed Rule", "Proposed Rules"],
    ["NOTICE", "Notice", "Notices"],
    ["PRESDOCU", "Presidential Document", "Presidential Documents"],
    ["CORRECT", "Correction", "Corrections"],
];

pub(super) fn kind(element: &str) -> Option<[&'static str; 3]> {
    KINDS.into_iter().find(|[known, ..]| *known == element)
}
