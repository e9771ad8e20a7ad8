//! `rsigma-peer RULES EVENTS` prints how many seconds one core takes to evaluate the events.
//!
//! Each line of EVENTS is a service, a category or null, and the event. Reading is not timed, each
//! log source has an engine with only its own rules, and the faster of two indexes counts.

use std::collections::HashMap;
use std::error::Error;
use std::time::Instant;

use rsigma_eval::Engine;
use rsigma_eval::event::JsonEvent;
use rsigma_parser::{SigmaRule, parse_sigma_directory};

type Line = (String, Option<String>, serde_json::Value);

fn main() -> Result<(), Box<dyn Error>> {
    let [_, rules, events] = <[_; 3]>::try_from(Vec::from_iter(std::env::args())).or(Err("usage"))?;
    let rules = parse_sigma_directory(rules.as_ref())?.rules;
    let lines = std::fs::read_to_string(events)?;
    let events = lines.lines().map(serde_json::from_str).collect::<Result<Vec<Line>, _>>()?;

    let time = |has_automaton| {
        let mut engines = HashMap::new();
        for (service, category, _) in &events {
            let applies = |rule: &&SigmaRule| {
                rule.logsource.service.as_ref().is_none_or(|it| it == service)
                    && rule.logsource.category.as_ref().is_none_or(|it| Some(it) == category.as_ref())
            };
            engines.entry((service, category)).or_insert_with(|| {
                let mut engine = Engine::new();
                engine.set_cross_rule_ac(has_automaton);
                assert!(engine.add_rules(rules.iter().filter(applies)).is_empty());
                engine
            });
        }
        let started = Instant::now();
        for (service, category, event) in &events {
            std::hint::black_box(engines[&(service, category)].evaluate(&JsonEvent::borrow(event)));
        }
        started.elapsed()
    };
    println!("{}", time(false).min(time(true)).as_secs_f64());
    Ok(())
}
