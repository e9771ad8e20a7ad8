//! How often a search would have fired lately, by the question that it stands for.

use crisol_follow::{Query, Target};
use crisol_messages::{Answer, DatasetName, Endpoint, Error, Result, Row, Warning};
use jiff::ToSpan;
use serde_json::{Value as Json, json};

use crate::Following;

pub const PREVIEW_DAYS: i32 = 30;

#[derive(Default)]
pub struct Preview {
    pub matches: u64,
    /// Those with a match.
    pub days: u64,
    /// The documents that were published in those days.
    pub searched: u64,
    /// Of filters that no document has ever met, and of doubtful names.
    pub warnings: Vec<Warning>,
}

impl Following {
    pub async fn preview(
        &self,
        endpoints: &[Endpoint],
        dataset: &DatasetName,
        query: &Query,
    ) -> Result<Preview> {
        let (name, mut body) = match &query.target {
            Target::Words { query, exact } => ("find", json!({"query": query, "exact": exact})),
            Target::Names(names) => ("screen", json!({"names": names})),
            Target::Pattern { pattern, exact } => (
                "search",
                json!({"pattern": pattern, "ignore_case": !exact, "ignore_accents": !exact}),
            ),
            Target::Alerts => return Ok(Preview::default()),
        };
        let today = crisol_gazettes::DEFAULT.today()?;
        body["dataset"] = json!(dataset);
        body["from"] = json!(today.saturating_sub((PREVIEW_DAYS - 1).days()));
        body["to"] = json!(today);
        body["filter"] = json!(query.filter);
        body["by"] = "date".into();
        let (answer, days) = self.ask_by_name(endpoints, name, &body).await?;
        let counts = days.iter().filter_map(|day| day.last()?.as_integer());
        let mut warnings = answer.warnings;
        warnings.retain(|warning| warning.code == "names_doubtful");
        // A misspelt value would keep the search silent for ever.
        if !query.filter.is_empty() {
            let everything =
                json!({"dataset": dataset, "query": "", "filter": query.filter, "by": "year"});
            let all = self.ask_by_name(endpoints, "find", &everything).await.into_iter();
            warnings.extend(
                all.flat_map(|(it, _)| it.warnings).filter(|it| it.code == "filter_value_absent"),
            );
        }
        Ok(Preview {
            matches: counts.sum::<i64>() as u64,
            days: days.len() as u64,
            searched: answer.searched,
            warnings,
        })
    }

    async fn ask_by_name(
        &self,
        endpoints: &[Endpoint],
        name: &str,
        body: &Json,
    ) -> Result<(Answer, Vec<Row>)> {
        let endpoint = endpoints.iter().find(|endpoint| endpoint.of.name == name);
        let endpoint =
            endpoint.ok_or_else(|| Error::internal(format_args!("no request `{name}`")))?;
        let mut body = body.clone();
        body["all"] = true.into();
        self.ask(endpoint.parse(body.to_string().as_bytes())?.0).await
    }
}
