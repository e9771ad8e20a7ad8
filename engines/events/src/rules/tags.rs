//! A rule's tags, and what they say in MITRE ATT&CK's terms.

#[derive(Clone, Default)]
pub(crate) struct Tags {
    pub(crate) all: Vec<String>,
    /// Such as `defense-evasion`.
    pub(crate) tactics: Vec<String>,
    /// Such as `T1059.001`.
    pub(crate) techniques: Vec<String>,
}

impl Tags {
    pub(super) fn new(all: Vec<String>) -> Self {
        let (mut tactics, mut techniques) = (Vec::new(), Vec::new());
        for tag in all.iter().map(|tag| tag.trim().to_lowercase()) {
            let Some(name) = tag.strip_prefix("attack.") else { continue };
            let (list, item) = match name.find(|it: char| it.is_ascii_digit()).map(|at| &name[..at])
            {
                // Earlier rules have `defense_evasion`.
                None => (&mut tactics, name.replace(['_', ' '], "-")),
                Some("ta") => (&mut tactics, name.to_uppercase()),
                Some("t") => (&mut techniques, name.to_uppercase()),
                // A group, a program or a source of data.
                Some(_) => continue,
            };
            if !list.contains(&item) {
                list.push(item);
            }
        }
        Self { all, tactics, techniques }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tactics_and_techniques_are_told_from_other_tags() {
        let all = "attack.defense_evasion Attack.Defense-Evasion attack.t1059.001 attack.g0032 cve.2021-1";
        let tags = Tags::new(all.split(' ').map(str::to_owned).collect());
        assert_eq!(tags.tactics, ["defense-evasion"]);
        assert_eq!(tags.techniques, ["T1059.001"]);
    }
}
