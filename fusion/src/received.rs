/// Records which of a known number of parts have arrived, so that a repeat is never fused twice.
#[derive(Clone, Debug)]
pub struct ReceivedParts {
    arrived: Vec<bool>,
    missing: usize,
}

impl ReceivedParts {
    pub fn new(parts: u32) -> Self {
        Self { arrived: vec![false; parts as usize], missing: parts as usize }
    }

    /// True the first time that a part arrives. False for a repeat, or a part that is not owed.
    #[must_use]
    pub fn admit(&mut self, part: u32) -> bool {
        match self.arrived.get_mut(part as usize) {
            Some(arrived) if !*arrived => {
                *arrived = true;
                self.missing -= 1;
                true
            }
            _ => false,
        }
    }

    pub fn is_complete(&self) -> bool {
        self.missing == 0
    }
}
