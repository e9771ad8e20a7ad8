//! The keys at the top of a rule. Sigma allows any there, as a note, so a slip must be told from one.

use super::keys::{Keys, misspelt};

/// Those that bear on which alerts a rule gives.
const DECISIVE: [&str; 7] =
    ["detection", "correlation", "filter", "logsource", "taxonomy", "generate", "level"];
/// Those that only say whose alerts they are.
const NAMING: [&str; 3] = ["id", "name", "author"];
/// Those that most rules have, and that need no closer look.
const USUAL: [&str; 13] = [
    "title",
    "id",
    "related",
    "status",
    "description",
    "references",
    "author",
    "date",
    "modified",
    "tags",
    "detection",
    "falsepositives",
    "level",
];
/// Keys that end up at the top when their indentation is lost, and where each belongs.
const INNER: [(&str, &[&str]); 4] = [
    ("logsource", &["category", "product", "service"]),
    ("detection", &["condition"]),
    ("correlation", &["rules", "group-by", "group_by", "timespan", "condition", "aliases"]),
    ("filter", &["rules", "condition"]),
];
/// How keys start that are meant to do something, here or in another engine.
const IDLE_STARTS: [&str; 5] = ["rsigma.", "selection", "filter_", "timeframe", "regex"];

/// Fails if a key would change the rule's alerts, were it written as it was meant. Gives what is to
/// be said of the others that seem meant to do something.
pub(super) fn check(rule: Keys) -> Result<Vec<String>, String> {
    if let Some(taxonomy) = rule.text("taxonomy")?.filter(|it| !it.eq_ignore_ascii_case("sigma")) {
        return Err(format!(
            "it has `taxonomy: {taxonomy}`, and only Sigma's own names of fields are known"
        ));
    }
    let is_correlation = rule.get("correlation").is_some();
    let takes = |key: &str| match key {
        "generate" | "rsigma.window" => is_correlation,
        "logsource" => !is_correlation,
        _ => true,
    };
    let mut ignored = Vec::new();
    for (key, value) in rule.names()?.iter().zip(rule.entries.values()) {
        let key = key.as_str();
        if USUAL.contains(&key) || (key == "logsource" && takes(key)) {
            continue;
        }
        let names_a_log = ["category", "service"].iter().any(|name| value.get(name).is_some());
        let decisive = misspelt(key, &DECISIVE).or(names_a_log.then_some("logsource"));
        if let Some(meant) = decisive.filter(|&it| it != key && takes(it) && rule.get(it).is_none())
        {
            return Err(format!("`{key}` is not a key of a rule: write `{meant}`"));
        }
        let mut homes = INNER.iter().filter(|(_, inner)| inner.contains(&key)).peekable();
        let is_inner = homes.peek().is_some();
        let is_missed = |part: &str| match rule.get(part) {
            Some(keys) => keys.get(key).is_none(),
            None => part == "logsource" && takes(part),
        };
        if let Some((part, _)) = homes.find(|(part, _)| is_missed(part)) {
            return Err(format!("`{key}` is at the top of the rule: indent it below `{part}`"));
        }
        let is_slip =
            misspelt(key, &DECISIVE).or(misspelt(key, &NAMING)).is_some_and(|it| it != key);
        let is_foreign = key != "rsigma.window" && IDLE_STARTS.iter().any(|it| key.starts_with(it));
        if is_inner || is_slip || is_foreign || !takes(key) {
            ignored.push(format!("`{key}` has no effect at the top of this rule"));
        }
    }
    Ok(ignored)
}
