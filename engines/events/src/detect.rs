//! `detect`: the alerts of datasets, or of files in place.

use crisol_core::{Analysis, Claim, Context, Engine, Registry, Round, Stop};
use crisol_fusion::Tally;
use crisol_inputs::{Uploader, files_below};
use crisol_messages::codec::AsJson;
use crisol_messages::schedule::Profile;
use crisol_messages::work::{Outcome, Plan};
use crisol_messages::{BlobId, DatasetKind, Endpoint, Payload, Question, Result, Scope, Source};
use crisol_survey as survey;
use crisol_survey::scope::Overlap;
use crisol_survey::{Part, Step, Table, scope};
use serde::{Deserialize, Serialize};

use crate::alerts::{AlertOutput, Counted, Entry, InnerAlerts, correlate};
use crate::checker::{Checked, Checker, share_rules};
use crate::level::Level;
use crate::request::{AlertListing, Detect};
use crate::{copies, read, rules};

pub struct DetectEngine;

#[derive(Clone, Serialize, Deserialize)]
struct Asked {
    rules: BlobId,
    level: Level,
    scope: Scope,
    listing: AlertListing,
    compares_copies: bool,
}

impl Engine for DetectEngine {
    fn name(&self) -> &'static str {
        "detect"
    }

    fn endpoints(&self) -> Vec<Endpoint> {
        vec![Endpoint::of::<Detect>()]
    }

    fn claim(&self, question: &Question) -> Option<Claim> {
        let detect = question.get::<Detect>()?;
        Some(survey::claim(&detect.source))
    }

    fn serves(&self, kind: DatasetKind) -> bool {
        kind == DatasetKind::Events
    }

    fn send_files(&self, question: Question, _: &dyn Uploader) -> Result<Question> {
        let Some(detect) = question.get::<Detect>() else { return Ok(question) };
        let packed_rules = Some(rules::pack(detect.rules()?)?);
        Ok(Detect {
            rule_paths: Vec::new(),
            rule_texts: Vec::new(),
            packed_rules,
            ..detect.clone()
        }
        .into())
    }

    fn cache_key(&self, question: &Question, registry: &Registry) -> Option<Vec<u8>> {
        let detect @ Detect { source, level, scope, listing, .. } = question.get()?;
        source.datasets().first().filter(|_| listing.is_repeatable(registry))?;
        let rules = rules::into_files(detect.rules().ok()?).ok()?;
        survey::cache_key(&(rules, level, scope, listing), source)
    }

    fn plan(&self, question: &Question, context: &Context) -> Result<Plan> {
        let detect @ Detect { source, level, scope, listing, more, .. } = question.claimed()?;
        let mut compares_copies = false;
        if let Source::Path { path, reading } = source {
            read::check(reading)?;
            let paths = [std::slice::from_ref(path), more].concat();
            let logs = files_below(&paths)
                .filter(|file| read::EXTENSIONS.contains(&file.extension().as_str()));
            compares_copies = copies::may_differ(logs.map(|file| file.path.display().to_string()));
        }
        let (rules, scope, listing) =
            (share_rules(&detect.rules()?, context)?, scope.clone(), listing.clone());
        let plan = survey::plan_with_paths(
            Asked { rules, level: *level, scope, listing, compares_copies },
            source,
            more,
            DatasetKind::Events,
            context,
        )?;
        Ok(Plan { activity: "checking".to_owned(), ..plan })
    }

    fn prepare(&self, step: Payload, context: Context) -> Result<Box<dyn Round>> {
        let Step { question: AsJson(question), opening, .. } = step.take()?;
        let Asked { rules, level, scope, listing, compares_copies } = question;
        scope::check(&scope, &context)?;
        let output = AlertOutput::new(&listing, &context.registry, opening.at)?;
        let checker = Checker::new(context, rules, level, None, output, scope, compares_copies)?;
        Ok(Box::new(Detecting { checker, opening: opening.tally }))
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
        profile.columns = self.checker.output.event_names().len() as u64;
        profile.count("detections", rules.detections.len());
        profile.count("correlations", rules.correlations.len());
        let anywhere = rules.detections.iter().filter(|rule| rule.sources.is_empty());
        profile.count("of_any_log", anywhere.count());
    }

    fn is_needed(&self, part: &Part) -> bool {
        !matches!(part, Part::Segment(_, info) if scope::overlap(&self.checker.scope, &info.keys) == Overlap::None)
    }

    fn scan(&self, part: Part, stop: &Stop) -> Result<Checked> {
        let (place, info) = match part {
            Part::Files(files) => return self.checker.check_files(&files, stop),
            Part::Segment(place, info) => (usize::from(place), info),
        };
        let segment = self.checker.context.datasets[place].open_segment(&info)?;
        let mut checked = self.empty();
        self.checker.check(&Table::Stored(segment.clone()), &mut checked, stop)?;
        checked.collector.tally.warnings.extend(segment.take_warnings());
        Ok(checked)
    }

    fn items(&self, checked: &Checked) -> u64 {
        checked.collector.tally.searched
    }

    fn empty(&self) -> Checked {
        self.checker.empty()
    }

    fn fuse(&self, left: &mut Checked, right: Checked) -> Result<()> {
        self.checker.fuse(left, right)
    }

    fn finish(&self, mut whole: Checked) -> Result<Outcome> {
        let checker @ Checker { context, output, .. } = &self.checker;
        let blobs = context.blobs.as_ref();
        let mut findings = checker.conclude(&mut whole, &self.opening)?;
        let Checked { mut collector, coverage, .. } = whole;
        collector.add(output, findings.take_alerts(), blobs)?;
        let mut inner = InnerAlerts::default();
        for (place, rule) in checker.rules().correlations.iter().enumerate() {
            let counts = |event: &Result<Counted>| {
                event.as_ref().map_or(true, |event| !event.is_of_inner(rule) || inner.has(event))
            };
            let events = findings.take_counted(place).filter(counts).enumerate();
            let entries =
                events.map(|(number, event)| Ok(Entry { number, event: event?, is_spent: false }));
            let mut fired = InnerAlerts::default();
            correlate(rule, entries, &mut |firing| {
                let Some(alert) = firing.alert else {
                    return Ok(());
                };
                fired.note(rule, &alert);
                if rule.alerts { collector.add(output, [Ok(alert)], blobs) } else { Ok(()) }
            })?;
            inner.extend(fired);
        }
        coverage.explain(&mut collector);
        Ok(Outcome::Answer(Box::new(collector.summed_up(output, DatasetKind::Events)?)))
    }
}
