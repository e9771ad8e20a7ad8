//! `detect`: the alerts of a dataset, or of files in place.

use crisol_core::inputs::Courier;
use crisol_core::survey::scope::{self, Overlap};
use crisol_core::survey::{self, Part, Step, Table};
use crisol_core::{Analysis, Claim, Context, Engine, Registry, Round, Stop};
use crisol_fusion::Tally;
use crisol_messages::events::{Detect, Level};
use crisol_messages::schedule::Profile;
use crisol_messages::work::{Outcome, Plan};
use crisol_messages::{
    BlobId, DatasetKind, Error, Listing, Payload, Question, Result, Scope, Source,
};
use serde::{Deserialize, Serialize};

use crate::alerts::{Shape, Windows};
use crate::checker::{Checked, Checker, share_rules};
use crate::{read, rules};
use crisol_messages::events::Rules;

pub struct DetectEngine;

#[derive(Clone, Serialize, Deserialize)]
struct Asked {
    rules: BlobId,
    level: Level,
    scope: Scope,
    listing: Listing,
}

impl Engine for DetectEngine {
    fn name(&self) -> &'static str {
        "detect"
    }

    fn claim(&self, question: &Question) -> Option<Claim> {
        let Question::Detect(detect) = question else { return None };
        Some(survey::claim(&detect.source))
    }

    fn serves(&self, kind: DatasetKind) -> bool {
        kind == DatasetKind::Events
    }

    fn send_files(&self, question: Question, _: &dyn Courier) -> Result<Question> {
        let Question::Detect(detect) = question else { return Ok(question) };
        Ok(Question::Detect(Detect { rules: rules::pack(detect.rules)?, ..detect }))
    }

    fn cache_key(&self, question: &Question, _: &Registry) -> Option<Vec<u8>> {
        let Question::Detect(detect @ Detect { source: Source::Dataset(_), .. }) = question else {
            return None;
        };
        let rules = Rules::Given(rules::into_files(detect.rules.clone()).ok()?);
        survey::cache_key(&Detect { rules, ..detect.clone() }, &detect.source)
    }

    fn plan(&self, question: &Question, context: &Context) -> Result<Plan> {
        let Question::Detect(Detect { source, rules, level, scope, listing }) = question else {
            return Err(Error::internal("not a detection"));
        };
        if let Source::Path { reading, .. } = source {
            read::check(reading)?;
        }
        let (rules, scope, listing) =
            (share_rules(rules, context)?, scope.clone(), listing.clone());
        let plan = survey::plan(
            Asked { rules, level: *level, scope, listing },
            source,
            DatasetKind::Events,
            context,
        )?;
        Ok(Plan { activity: "checking".to_owned(), ..plan })
    }

    fn prepare(&self, step: Payload, context: Context) -> Result<Box<dyn Round>> {
        let Step { question: Asked { rules, level, scope, listing }, tally, .. } = step.take()?;
        scope::check(&scope, context.datasets.is_empty())?;
        let checker = Checker::new(context, rules, level, &[], Shape::new(&listing)?, scope)?;
        Ok(Box::new(Detecting { checker, opening: tally }))
    }
}

struct Detecting {
    checker: Checker,
    opening: Tally,
}

impl Analysis for Detecting {
    type Work = Part;
    type Partial = Checked;

    fn describe(&self, profile: &mut Profile) {
        let rules = self.checker.rules();
        profile.mode =
            if self.checker.context.datasets.is_empty() { "files" } else { "stored" }.into();
        profile.columns = self.checker.shape.event_names().len() as u64;
        profile.count("detections", rules.detections.len());
        profile.count("correlations", rules.correlations.len());
        let anywhere = rules.detections.iter().filter(|rule| rule.sources.is_empty());
        profile.count("of_any_log", anywhere.count());
    }

    fn is_needed(&self, part: &Part) -> bool {
        !matches!(part, Part::Segment(info) if scope::overlap(&self.checker.scope, &info.keys) == Overlap::None)
    }

    fn scan(&self, part: Part, stop: &Stop) -> Result<Checked> {
        let info = match part {
            Part::Files(files) => return self.checker.check_files(&files, stop),
            Part::Segment(info) => info,
        };
        let (segment, mut checked) =
            (self.checker.context.dataset()?.open_segment(&info)?, self.empty());
        self.checker.check(&Table::Stored(segment.clone()), &mut checked, stop)?;
        checked.outlet.tally.warnings.extend(segment.take_warnings());
        Ok(checked)
    }

    fn items(&self, checked: &Checked) -> u64 {
        checked.outlet.tally.searched
    }

    fn empty(&self) -> Checked {
        self.checker.empty()
    }

    fn fuse(&self, left: &mut Checked, right: Checked) -> Result<()> {
        self.checker.fuse(left, right)
    }

    fn finish(&self, mut whole: Checked) -> Result<Outcome> {
        let checker @ Checker { context, shape, .. } = &self.checker;
        for alert in checker.conclude(&mut whole, &self.opening) {
            whole.outlet.add(shape, alert?, context.blobs.as_ref())?;
        }
        for (place, rule) in checker.rules().correlations.iter().enumerate() {
            let mut windows = Windows::new(rule);
            for event in checker.take_counted(&mut whole, place) {
                let event = event?;
                if windows.add(&event).is_some() {
                    whole.outlet.add(shape, event.alert, context.blobs.as_ref())?;
                }
            }
        }
        Ok(Outcome::Answer(Box::new(whole.outlet.finish(shape, DatasetKind::Events))))
    }
}
