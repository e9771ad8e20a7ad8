//! Checking a dataset of events against uploaded rules.

use askama::Template;
use axum::Extension;
use axum::extract::{Multipart, Path};
use crisol_messages::{Answer, Result, Row, Value};
use serde_json::json;

use super::events::around_address;
use super::form::{Outcome, page_limit, page_rows};
use super::upload;
use crate::export;
use crate::failure::Answered;
use crate::language::Texts;
use crate::views::{Frame, Link, Notices, Pager, Table, downloads};
use crate::visit::{Asked, Visit, Visiting};

const KEYS: [&str; 5] = ["where", "with", "by", "from", "to"];
/// The table of rules has the authors, and a download has everything.
const HIDDEN: [&str; 8] =
    ["channel", "record_id", "group", "rule_id", "author", "source", "tags", "description"];
const COMPUTERS_MAX: usize = 10;

#[derive(Template)]
#[template(path = "detect.html")]
struct DetectPage<'a> {
    frame: Frame,
    own: String,
    fields: [String; KEYS.len()],
    kept: Vec<(String, String)>,
    outcome: &'a Outcome<Results>,
}

struct Results {
    heading: String,
    notices: Notices,
    summary: Vec<(String, String)>,
    table: Table,
    pager: Option<Pager>,
    rules: Table,
    downloads: Vec<Link>,
}

fn show(visit: &Visit, described: &Answer, results: Result<Option<Results>>) -> Answered {
    let outcome = Outcome::of(visit, results)?;
    outcome.render(&DetectPage {
        frame: Frame::of_dataset(visit, visit.texts.detect, described, "detect"),
        own: visit.address.path().to_owned(),
        fields: KEYS.map(|key| visit.address.text(key)),
        kept: visit.address.pairs(&["list"]),
        outcome: &outcome,
    })
}

/// `None` until some rules have been sent.
fn question(visit: &Visit, dataset: &str, limit: Option<u64>) -> Result<Option<Asked>> {
    let Some(secret) = visit.address.get("list") else { return Ok(None) };
    let rules = visit.console.lists.get(secret)?;
    let mut body = json!({"dataset": dataset, "rules": rules.texts, "limit": limit});
    KEYS.into_iter().for_each(|key| body[key] = visit.address.get(key).into());
    if !body["by"].is_null() {
        body["with"].take();
    }
    visit.question("detect", body).map(Some)
}

pub(crate) async fn page(Extension(visit): Visiting, Path(dataset): Path<String>) -> Answered {
    let described = visit.describe(&dataset, None).await?;
    let limit = (!export::is_wanted(&visit)).then(|| page_limit(&visit));
    let results = match question(&visit, &dataset, limit) {
        Ok(Some(asked)) if limit.is_none() => {
            return export::send(&visit, &format!("{dataset}-alerts"), asked).await;
        }
        Ok(Some(asked)) => results(&visit, &dataset, asked).await.map(Some),
        other => other.map(|_| None),
    };
    show(&visit, &described.0, results)
}

pub(crate) async fn send(
    Extension(visit): Visiting,
    Path(dataset): Path<String>,
    form: Multipart,
) -> Answered {
    let described = visit.describe(&dataset, None).await?;
    let kept = upload::keep_texts(&visit, form).await;
    kept.or_else(|error| show(&visit, &described.0, Err(error)))
}

async fn results(visit: &Visit, dataset: &str, asked: Asked) -> Result<Results> {
    let t = visit.texts;
    let (answer, rows) = page_rows(visit, visit.reply(asked).await?).await?;
    let link = |column: &str, _: &Value, row: &Row| {
        (column == "time").then(|| around_address(visit, dataset, &answer, row))?
    };
    let alerts = answer.stats.counters.get("hits").copied().unwrap_or(0);
    let heading = format!("{} {}", t.number(alerts), t.term("alerts"));
    let (columns, rules) =
        answer.section("rules").map(|it| (it.columns.clone(), &it.rows[..])).unzip();
    let of_rules = Answer::table(columns.unwrap_or_default(), Vec::new());
    let hidden = if answer.counted { &[][..] } else { &HIDDEN };
    Ok(Results {
        notices: Notices::of(visit, &answer),
        summary: summary(t, &answer),
        table: Table::translated(t, &heading, (&answer, &rows), hidden, link),
        pager: Pager::by_number(visit, answer.total, rows.len()),
        rules: Table::translated(
            t,
            t.rules,
            (&of_rules, rules.unwrap_or_default()),
            &["rule_id"],
            |_, _, _| None,
        ),
        downloads: downloads(visit),
        heading,
    })
}

fn summary(t: &Texts, answer: &Answer) -> Vec<(String, String)> {
    let counts = |column: &str| {
        let count = |row: &Row| {
            let name = row[0].to_string();
            format!(
                "{} ({})",
                if column == "level" { t.term(&name) } else { name },
                t.number(&row[1])
            )
        };
        let rows = &answer.section(&format!("{column}s"))?.rows;
        let more = (rows.len() > COMPUTERS_MAX).then(|| "…".to_owned());
        Some(Vec::from_iter(rows.iter().take(COMPUTERS_MAX).map(count).chain(more)).join(", "))
    };
    let time = |fact: &str| Some(t.value(answer.fact(fact)?, false));
    let lines = ["level", "computer"].map(|it| (it, counts(it))).into_iter();
    let lines = lines.chain(["first_alert", "last_alert"].map(|it| (it, time(it))));
    lines
        .filter_map(|(name, text)| Some((t.term(name), text.filter(|it| !it.is_empty())?)))
        .collect()
}
