//! An engine whose answer shows any task that was lost or counted twice.

use std::io::ErrorKind;
use std::path::Path;
use std::time::Duration;

use crisol_core::learning::Forecaster;
use crisol_core::{Analysis, Claim, Context, Engine, Round, Stop};
use crisol_messages::schedule::{Estimator, Forecast, Profile, Record};
use crisol_messages::work::{Outcome, Plan, Unit};
use crisol_messages::{Answer, Error, Payload, Question, Result};

/// Asked to describe `n40`, it lists the numbers below 40 that are not multiples of 7, in one
/// round, and then again in a second. It panics on the number 1000.
pub(super) struct Numbers;

struct NumbersRound {
    below: u64,
    earlier: Option<Vec<u64>>,
}

fn numbers_plan(below: u64, earlier: Option<Vec<u64>>) -> Plan {
    let units =
        (0..below).map(|n| Unit { key: n, bytes: 1 + n % 3, work: Payload::new(n) }).collect();
    Plan { step: Payload::new((below, earlier)), units, activity: String::new() }
}

impl Engine for Numbers {
    fn name(&self) -> &'static str {
        "numbers"
    }
    fn claim(&self, _: &Question) -> Option<Claim> {
        Some(Vec::new())
    }
    fn plan(&self, question: &Question, _: &Context) -> Result<Plan> {
        let Count(what) = question.claimed()?;
        Ok(numbers_plan(what[1..].parse().map_err(|_| Error::bad_request("not a number"))?, None))
    }
    fn prepare(&self, step: Payload, _: Context) -> Result<Box<dyn Round>> {
        let (below, earlier) = step.take()?;
        Ok(Box::new(NumbersRound { below, earlier }))
    }
}

/// `Numbers`, on a node that has no room for what it must fetch.
pub(super) struct FullDisk;

impl Engine for FullDisk {
    fn name(&self) -> &'static str {
        Numbers.name()
    }
    fn claim(&self, question: &Question) -> Option<Claim> {
        Numbers.claim(question)
    }
    fn plan(&self, question: &Question, context: &Context) -> Result<Plan> {
        Numbers.plan(question, context)
    }
    fn prepare(&self, _: Payload, _: Context) -> Result<Box<dyn Round>> {
        Err(Error::io("write", Path::new("unused"), &ErrorKind::StorageFull.into()))
    }
}

impl Forecaster for Numbers {
    fn forecast(&self, profile: &Profile) -> Option<Forecast> {
        Some(Forecast { time: Duration::from_millis(profile.rows * 65), by: Estimator::Size })
    }
    fn record(&self, _: Record) {}
}

impl Analysis for NumbersRound {
    type Work = u64;
    type Partial = Vec<u64>;

    /// The more numbers, the less data, so that size misleads.
    fn describe(&self, profile: &mut Profile) {
        (profile.rows, profile.bytes) = (self.below, u64::MAX - self.below);
    }
    fn is_needed(&self, n: &u64) -> bool {
        !n.is_multiple_of(7)
    }
    fn scan(&self, n: u64, _: &Stop) -> Result<Vec<u64>> {
        assert_ne!(n, 1000, "an engine's bug");
        Ok(vec![n])
    }
    fn empty(&self) -> Vec<u64> {
        Vec::new()
    }
    fn fuse(&self, left: &mut Vec<u64>, right: Vec<u64>) -> Result<()> {
        left.extend(right);
        Ok(())
    }
    fn finish(&self, mut whole: Vec<u64>) -> Result<Outcome> {
        whole.sort_unstable();
        let Some(earlier) = &self.earlier else {
            return Ok(Outcome::Next(numbers_plan(self.below, Some(whole))));
        };
        let rows = earlier.iter().chain(&whole).map(|&n| vec![n.into()]).collect();
        Ok(Outcome::Answer(Box::new(Answer::table(Vec::new(), rows))))
    }
}

pub(super) fn expected(below: u64) -> Vec<i64> {
    (0..below as i64).filter(|n| n % 7 != 0).collect::<Vec<_>>().repeat(2)
}

#[derive(Debug, serde::Serialize)]
pub(super) struct Count(pub(super) String);

impl crisol_messages::Request for Count {
    const TYPE: crisol_messages::RequestType = crisol_messages::RequestType::for_readers("count");
}
