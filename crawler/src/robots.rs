//! The publisher's `robots.txt`, as RFC 9309 lays it out.
//!
//! Libraries for it only say whether an address is allowed. A crawl needs the ids that the rules
//! name, since a document is listed by its page or its PDF, and fetched by its XML.

use std::collections::{BTreeSet, HashSet};

use crisol_gazettes::Publisher;
use percent_encoding::percent_decode_str;

const AGENT: &str = "crisol";

/// The rules that are for this crawler.
pub(crate) struct Robots(Vec<Rule>);

#[derive(Clone)]
struct Rule {
    allows: bool,
    path: String,
}

impl Robots {
    pub(crate) fn parse(text: &str) -> Self {
        let mut own: Option<Vec<Rule>> = None;
        let mut general = Vec::new();
        let mut agents: Vec<String> = Vec::new();
        let mut has_rules = false;
        for line in text.trim_start_matches('\u{feff}').split(['\n', '\r']) {
            let line = line.split('#').next().unwrap_or_default();
            let Some((key, value)) = line.split_once(':') else { continue };
            let value = value.trim();
            match key.trim().to_lowercase().as_str() {
                "user-agent" => {
                    if std::mem::take(&mut has_rules) {
                        agents.clear();
                    }
                    let agent = value.split(['/', ' ']).next().unwrap_or_default().to_lowercase();
                    if agent == AGENT {
                        own.get_or_insert_default();
                    }
                    if [AGENT, "*"].contains(&agent.as_str()) && !agents.contains(&agent) {
                        agents.push(agent);
                    }
                }
                key @ ("allow" | "disallow") => {
                    has_rules = true;
                    let path = percent_decode_str(value).decode_utf8_lossy().into_owned();
                    let rule = Rule { allows: key == "allow", path };
                    for agent in agents.iter().filter(|_| !value.is_empty()) {
                        let group = own.as_mut().filter(|_| agent == AGENT).unwrap_or(&mut general);
                        group.push(rule.clone());
                    }
                }
                _ => {}
            }
        }
        Self(own.unwrap_or(general))
    }

    /// The documents that it disallows by name. A rule for `…-12` does not name `…-123`.
    pub(crate) fn withheld(&self, publisher: &dyn Publisher) -> BTreeSet<String> {
        let paths = |allows| self.0.iter().filter(move |it| it.allows == allows).map(|it| &it.path);
        let allowed: HashSet<&String> = paths(true).collect();
        let disallowed = paths(false).filter(|path| !allowed.contains(path));
        disallowed.flat_map(|path| publisher.ids_in(path)).collect()
    }

    /// The longest rule that matches decides, and a tie allows.
    pub(crate) fn allows(&self, path: &str) -> bool {
        let matching = self.0.iter().filter(|rule| rule.matches(path));
        matching.map(|rule| (rule.path.len(), rule.allows)).max().is_none_or(|(_, allows)| allows)
    }
}

impl Rule {
    /// `*` is any characters, and a last `$` is the end.
    fn matches(&self, path: &str) -> bool {
        let whole =
            self.path.strip_suffix('$').map_or_else(|| format!("{}*", self.path), str::to_owned);
        let Some((start, rest)) = whole.split_once('*') else { return whole == path };
        let (middle, end) = rest.rsplit_once('*').unwrap_or(("", rest));
        let between = path.strip_prefix(start).and_then(|path| path.strip_suffix(end));
        let after = |left, part| str::split_once(left, part).map(|(_, after)| after);
        between.and_then(|between| middle.split('*').try_fold(between, after)).is_some()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_document_is_withheld_by_any_rule_of_ours_that_disallows_its_id() {
        let robots = Robots::parse(
            "\u{feff}User-agent: Otro\r\nDisallow: /*BOE-A-2001-1$\r\n\r\n\
             user-agent: Tercero\nUSER-AGENT : * # todos\n\
             Disallow: /diario_boe/xml.php?\n\
             Disallow: /diario_boe/txt.php?id=BOE-A-2001-2 # BOE-A-2001-3\n\n\
             Disallow: /boe/dias/2001/01/02/pdfs/BOE-B-2001-4.pdf\n\
             disallow:/*boe%2Da%2D2001%2D5&\n\
             # Disallow: /*BOE-A-2001-6$\n\
             Allow: /*BOE-A-2001-7$\nDisallow: /*BOE-A-2001-7$\nDisallow:\n",
        );
        assert_eq!(
            Vec::from_iter(robots.withheld(crisol_gazettes::DEFAULT.publisher().unwrap())),
            ["BOE-A-2001-2", "BOE-A-2001-5", "BOE-B-2001-4"]
        );
    }

    #[test]
    fn the_longest_rule_of_the_most_specific_group_decides() {
        for (rules, expected) in [
            ("User-agent: *\nDisallow:", true),
            ("User-agent: *\nDisallow: /", false),
            ("User-agent: *\nDisallow: /\nAllow: /api/", true),
            ("User-agent: *\nDisallow: /*/day*1$", false),
            ("User-agent: *\nDisallow: /*/day$", true),
            ("User-agent: *\nDisallow: /api/day/1$", false),
            ("User-agent: *\nDisallow: /\nUser-agent: Crisol/1\nDisallow:", true),
            ("User-agent: crisol\nDisallow: /api\nUser-agent: *\nAllow: /", false),
        ] {
            assert_eq!(Robots::parse(rules).allows("/api/day/1"), expected, "{rules}");
        }
    }
}
