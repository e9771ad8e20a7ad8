//! The requests about event logs.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::keys::{is_default, read, upload_of};
use super::spelling::{Several, Typed};
use super::{Body, LARGE_REQUEST_BYTES_MAX, Request, Terms};
use crate::events::{ALERTS_DATASET, Alerts, Detect, Level, RuleFile, Rules, Turn, Watch};
use crate::{
    BlobId, DatasetName, Error, Files, JobId, Listing, Period, Question, Result, Scope, Source,
    parse_duration, parse_instant,
};

fn packed(rules: Rules) -> Result<String> {
    match rules {
        Rules::Packed(packed) => Ok(packed),
        _ => Err(Error::internal("the rules have not been packed")),
    }
}

survey_body! {
    /// Check a dataset of events against Sigma rules.
    DetectBody {
        dataset: DatasetName,
    } optional {
        /// The YAML of a rule file, or of several. Never a path.
        #[serde(skip_serializing_if = "Option::is_none")]
        rules: Option<Several>,
        /// In place of `rules`: a JSON list of `{"name", "text"}`, as zstd, in base64.
        #[serde(skip_serializing_if = "Option::is_none")]
        packed_rules: Option<String>,
        /// Only rules of this level or higher.
        #[serde(default, skip_serializing_if = "is_default")]
        level: Level,
    }
}

impl DetectBody {
    pub(super) fn of(detect: Detect, terms: &Terms) -> Result<Self> {
        let Detect { source, rules, level, scope, listing } = detect;
        let packed_rules = Some(packed(rules)?);
        let body = Self { packed_rules, level, ..Self::new(source.into_dataset()?, terms) };
        Ok(body.surveying(scope, listing))
    }
}

asks!(DetectBody, "crisol.ask.detect", up to LARGE_REQUEST_BYTES_MAX, |body| {
    let (scope, listing) = body.survey()?;
    let rules = match (body.rules, body.packed_rules) {
        (None, Some(packed)) => Rules::Packed(packed),
        (texts @ Some(_), None) => {
            let file = |(place, text)| RuleFile { name: format!("rules[{place}]"), text };
            Rules::Given(Several::items(texts).into_iter().enumerate().map(file).collect())
        }
        _ => return Err(Error::bad_request("give either `rules` or `packed_rules`")),
    };
    let source = Source::Dataset(body.dataset);
    Request::Run(Question::Detect(Detect { source, rules, level: body.level, scope, listing }))
});

survey_body! {
    /// List the alerts that a watch has stored.
    AlertsBody {} optional {
        /// If not `alerts`.
        #[serde(skip_serializing_if = "Option::is_none")]
        dataset: Option<DatasetName>,
        /// Only alerts of this level or higher.
        #[serde(default, skip_serializing_if = "is_default")]
        level: Level,
        /// List the files that were checked instead.
        #[serde(default, skip_serializing_if = "is_default")]
        files: bool,
    }
}

impl AlertsBody {
    pub(super) fn of(alerts: Alerts, terms: &Terms) -> Self {
        let Alerts { dataset, level, files, scope, listing } = alerts;
        Self { dataset: Some(dataset), level, files, ..Self::new(terms) }.surveying(scope, listing)
    }
}

asks!(AlertsBody, "crisol.ask.alerts", |body| {
    let (scope, listing) = body.survey()?;
    let AlertsBody { dataset, level, files, .. } = body;
    let dataset = dataset.map_or_else(|| ALERTS_DATASET.parse(), Ok)?;
    Request::Run(Question::Alerts(Alerts { dataset, level, files, scope, listing }))
});

body! {
    /// Check the files that `crisol watch` has uploaded under this job's id, and store their alerts.
    WatchBody {
        dataset: DatasetName,
        upload: u64,
        packed_rules: String,
        turn: Turn,
    }
}

impl WatchBody {
    pub(super) fn of(Watch { dataset, rules, files, turn }: Watch, terms: &Terms) -> Result<Self> {
        Ok(Self::new(dataset, upload_of(&files)?, packed(rules)?, turn, terms))
    }
}

asks!(WatchBody, "crisol.admin.watch", up to LARGE_REQUEST_BYTES_MAX, |body| {
    let WatchBody { dataset, upload, packed_rules, turn, .. } = body;
    let (rules, files) = (Rules::Packed(packed_rules), Files::Uploaded(BlobId(upload)));
    Request::Run(Question::Watch(Watch { dataset, rules, files, turn }))
});
