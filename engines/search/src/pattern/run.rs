//! A quick way to the lines where a pattern such as `\d{8}` may match.
//!
//! No index helps it and it has no literal, so the regex would look at every byte. But a run of n
//! bytes of a class must cover one of any n places in a row, so only every nth byte need be read.

use regex_syntax::hir::{Class, Hir, HirKind};

/// Shorter runs skip too little.
const LENGTH_MIN: usize = 4;

/// Every match has `length` bytes in a row that are members.
pub(super) struct RequiredRun {
    members: [bool; 256],
    length: usize,
}

impl RequiredRun {
    /// The longest one, of a class that is rare in prose.
    pub(super) fn of(hir: &Hir) -> Option<Self> {
        match hir.kind() {
            HirKind::Concat(parts) => {
                parts.iter().filter_map(Self::of).max_by_key(|run| run.length)
            }
            HirKind::Capture(group) => Self::of(&group.sub),
            HirKind::Repetition(repeated) if repeated.min > 0 => match repeated.sub.kind() {
                HirKind::Class(class) => Self::of_class(class, repeated.min as usize),
                _ => Self::of(&repeated.sub),
            },
            _ => None,
        }
    }

    /// Each character is a byte at least. Any byte of a wider one counts as a member.
    fn of_class(class: &Class, length: usize) -> Option<Self> {
        let ranges: Vec<(u32, u32)> = match class {
            Class::Unicode(class) => {
                class.iter().map(|r| (r.start().into(), r.end().into())).collect()
            }
            Class::Bytes(class) => {
                class.iter().map(|r| (r.start().into(), r.end().into())).collect()
            }
        };
        let is_member = |byte: u32| match byte {
            0..0x80 => ranges.iter().any(|&(first, last)| (first..=last).contains(&byte)),
            _ => ranges.iter().any(|&(_, last)| last >= 0x80),
        };
        let members: [bool; 256] = std::array::from_fn(|byte| is_member(byte as u32));
        let is_rare = !members[usize::from(b'o')] && !members[usize::from(b'\n')];
        (is_rare && length >= LENGTH_MIN).then_some(Self { members, length })
    }

    /// Where the first run starts.
    pub(super) fn find(&self, text: &[u8]) -> Option<usize> {
        let is_member = |byte: &u8| self.members[usize::from(*byte)];
        let mut end = self.length;
        loop {
            while !is_member(text.get(end - 1)?) {
                end += self.length;
            }
            let start = end - self.length;
            match text[start..end].iter().rposition(|byte| !is_member(byte)) {
                Some(outsider) => end += outsider + 1,
                None => return Some(start),
            }
        }
    }
}
