//! The workload's questions. Each kind is as likely as any other, and so is each size of data.

use std::collections::HashSet;

use crisol_core::Registry;
use crisol_messages::{Question, Result};
use rand::RngExt;
use rand::rngs::StdRng;
use serde_json::{Value as Json, json};

use super::data::{EVENT_IDS, SHOPS, spot, word};

pub(super) struct Asked {
    pub(super) kind: &'static str,
    pub(super) question: Question,
}

/// Gives the last word of a subject, and the request's body.
type Maker = fn(&str, &mut StdRng) -> (&'static str, Json);

pub(super) const KINDS: [(&str, Maker); 5] =
    [("search", search), ("report", report), ("sql", sql), ("points", points), ("rules", rules)];

/// No two are the same.
pub(super) fn questions(
    count: usize,
    registry: &Registry,
    random: &mut StdRng,
) -> Result<Vec<Asked>> {
    let (mut questions, mut seen) = (Vec::new(), HashSet::new());
    while questions.len() < count {
        let (kind, make) = KINDS[questions.len() % KINDS.len()];
        let (name, mut body) = make(pick(&["small", "large"], random), random);
        body["limit"] = 100.into();
        if seen.insert(body.to_string()) {
            questions.push(Asked { kind, question: registry.question(name, &body)? });
        }
    }
    Ok(questions)
}

fn pick<T: Clone>(among: &[T], random: &mut StdRng) -> T {
    among[random.random_range(0..among.len())].clone()
}

/// As many of each order of magnitude.
fn up_to(most: f64, random: &mut StdRng) -> u64 {
    most.powf(random.random()) as u64
}

fn search(size: &str, random: &mut StdRng) -> (&'static str, Json) {
    let ([a, b], digits) = ([(); 2].map(|()| word(random)), random.random_range(3..9));
    let patterns = [
        a.clone(),
        format!("{a} {b}"),
        format!("{a}.* {b}"),
        format!("{a}|{b}"),
        format!(r"\d{{{digits}}} {a}"),
    ];
    let (pattern, ignore_case) = (pick(&patterns, random), random.random_bool(0.3));
    let by = pick(&[None, None, Some("month")], random);
    (
        "search",
        json!({"dataset": format!("gazette_{size}"), "pattern": pattern, "ignore_case": ignore_case, "by": by}),
    )
}

fn report(size: &str, random: &mut StdRng) -> (&'static str, Json) {
    let report = pick(&["pardons", "signatures", "faults"], random);
    let from =
        format!("2030-{:02}-{:02}", random.random_range(1..=12), random.random_range(1..=28));
    let by = pick(&[None, Some("department"), Some("month")], random);
    (
        "report",
        json!({"dataset": format!("gazette_{size}"), "report": report, "from": from, "by": by}),
    )
}

fn sql(size: &str, random: &mut StdRng) -> (&'static str, Json) {
    let filter = format!(
        "day >= {} and shop <> {}",
        random.random_range(0..200),
        random.random_range(0..SHOPS)
    );
    let (sales, key) = (format!("sales_{size}"), pick(&["day", "shop", "units"], random));
    let queries = [
        format!("select count(*) from {sales} where {filter}"),
        format!("select {key}, sum(units * price) from {sales} where {filter} group by 1"),
        format!(
            "select product, {key}, count(*) from {sales} where {filter} group by 1, 2 order by 3 desc limit 10"
        ),
        format!("select {key}, median(price) from {sales} where {filter} group by 1"),
        format!("select count(distinct product) from {sales} where {filter}"),
        format!("select * from {sales} where {filter} order by price desc limit 10"),
        format!(
            "select region, avg(price) from {sales} join shops using (shop) where {filter} group by 1"
        ),
        format!(
            "select max(n) from (select rank() over (partition by {key} order by price) as n from {sales} where {filter})"
        ),
    ];
    ("sql", json!({"query": pick(&queries, random)}))
}

fn points(size: &str, random: &mut StdRng) -> (&'static str, Json) {
    let mut body = json!({"dataset": format!("places_{size}"), "at": spot(random)});
    if random.random_bool(0.3) {
        body["where"] = format!("floors > {}", random.random_range(1..15)).into();
    }
    if random.random_bool(0.5) {
        body["k"] = up_to(20_000.0, random).into();
        ("near", body)
    } else {
        body["radius"] = format!("{}km", up_to(300.0, random)).into();
        ("within", body)
    }
}

fn rules(size: &str, random: &mut StdRng) -> (&'static str, Json) {
    let (count, level) = (up_to(100.0, random), pick(&["low", "high"], random));
    let rule = |number: u64| {
        let (id, [a, b]) = (pick(&EVENT_IDS, random), [(); 2].map(|()| word(random)));
        format!(
            "title: Rule {number}\nlogsource: {{product: windows, service: security}}\nlevel: {level}\n\
             detection:\n  found: {{EventID: {id}, CommandLine|contains: ' {a} {b} '}}\n  condition: found\n"
        )
    };
    (
        "detect",
        json!({"dataset": format!("logs_{size}"), "rules": Vec::from_iter((0..count).map(rule))}),
    )
}
