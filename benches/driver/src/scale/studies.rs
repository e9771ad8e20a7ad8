//! Which setups are timed. Each study varies one thing, so that a run takes minutes.

use std::collections::BTreeSet;

use crisol_messages::{Error, Result};

use super::ScaleArgs;
use super::runner::Runner;
use super::setup::{Grouping, Setup};

/// Its first setup is the baseline of all the others.
pub(super) struct Study {
    pub(super) name: &'static str,
    pub(super) title: &'static str,
    pub(super) x_label: &'static str,
    pub(super) x: fn(Setup) -> u32,
    pub(super) series: Vec<(String, Vec<Setup>)>,
}

impl Study {
    pub(super) fn setups(&self) -> impl Iterator<Item = (&str, Setup)> {
        let series = self.series.iter();
        series.flat_map(|(name, setups)| setups.iter().map(move |&setup| (name.as_str(), setup)))
    }

    pub(super) fn baseline(&self) -> Setup {
        self.series[0].1[0]
    }
}

/// Each list is in order, and starts from 1.
pub(super) struct Axes {
    nodes: Vec<u32>,
    cores: Vec<u32>,
    /// Of each node, in the studies that vary nodes.
    node_cores: u32,
    groupings: BTreeSet<Grouping>,
    copies: Vec<u32>,
    jobs: Vec<u32>,
}

impl Axes {
    pub(super) fn of(arguments: &ScaleArgs, cores: &[u32], runner: &Runner) -> Result<Self> {
        let from_one = |given: &[u32]| Vec::from_iter(BTreeSet::from_iter([given, &[1]].concat()));
        let up_to = |option: &str, given: &[u32], most: u32, step: u32| {
            if let Some(number) = given.iter().find(|&&number| number > most) {
                let message = format!("{option} {number} is more than the {most} that there are");
                return Err(Error::bad_request(message).hint("leave it out, or ask for fewer"));
            }
            let powers = std::iter::successors(Some(1), |last| Some(last * step));
            let usual = Vec::from_iter(powers.take_while(|&power| power < most).chain([most]));
            Ok(from_one(if given.is_empty() { &usual } else { given }))
        };
        let is_emulated = arguments.emulate.is_some();
        let nodes =
            up_to("--nodes", &arguments.nodes, runner.nodes, if is_emulated { 4 } else { 2 })?;
        let cores = up_to("--cores", cores, runner.cores, 2)?;
        let copies = Vec::from_iter(arguments.copies.iter().map(|copies| u32::from(copies.get())));
        Ok(Self {
            nodes,
            // Nodes in one process share its cores, so each gets one.
            node_cores: if runner.is_one_process() { 1 } else { cores[cores.len() - 1] },
            cores,
            groupings: arguments.group_size.iter().copied().collect(),
            copies: from_one(if copies.is_empty() && !is_emulated { &[10] } else { &copies }),
            jobs: from_one(&arguments.jobs),
        })
    }

    pub(super) fn studies(&self) -> Vec<Study> {
        let grouping = self.groupings.first().copied().unwrap_or(Grouping::Flat);
        let one = Setup { nodes: 1, cores: 1, grouping, group_fusioners: true, copies: 1, jobs: 1 };
        let by_nodes = |like: Setup| {
            self.nodes
                .iter()
                .map(|&nodes| Setup { nodes, cores: self.node_cores, ..like })
                .collect()
        };
        let name = |grouping| match grouping {
            Grouping::Of(size) => format!("groups of {size}"),
            Grouping::Flat => "flat".to_owned(),
        };
        let groupings =
            self.groupings.iter().map(|&of| (name(of), by_nodes(Setup { grouping: of, ..one })));
        let unfused = Setup { group_fusioners: false, ..one };
        let unfused = (format!("{}, no group fusioners", name(grouping)), by_nodes(unfused));
        let at_once = |&jobs: &u32| (format!("{jobs} at once"), by_nodes(Setup { jobs, ..one }));
        let alone = |setups| vec![("one node".to_owned(), setups)];
        let cores = self.cores[self.cores.len() - 1];

        let mut studies = vec![
            Study {
                name: "nodes",
                title: "More nodes, and how they are grouped",
                x_label: "nodes",
                x: |setup| setup.nodes,
                series: groupings.chain([unfused]).collect(),
            },
            Study {
                name: "jobs",
                title: "Several jobs at once",
                x_label: "nodes",
                x: |setup| setup.nodes,
                series: self.jobs.iter().map(at_once).collect(),
            },
            Study {
                name: "cores",
                title: "More cores",
                x_label: "cores",
                x: |setup| setup.cores,
                series: alone(self.cores.iter().map(|&cores| Setup { cores, ..one }).collect()),
            },
            Study {
                name: "copies",
                title: "More data",
                x_label: "copies of the data",
                x: |setup| setup.copies,
                series: alone(
                    self.copies.iter().map(|&copies| Setup { copies, cores, ..one }).collect(),
                ),
            },
        ];
        studies.retain(|study| match study.name {
            "nodes" => true,
            "jobs" => study.series.len() > 1,
            _ => study.setups().count() > 1,
        });
        studies
    }
}
