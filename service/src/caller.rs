//! Who asks, and what that allows.

use crisol_messages::{CallerRole, Error, ErrorCode, JobOptions, Question, Result, Warning};

#[derive(Clone, Debug)]
pub struct Caller {
    /// Cores, memory and places in the queue are shared among the names.
    pub name: String,
    pub role: CallerRole,
}

impl Caller {
    /// Whoever runs this process, and so can read and write its data anyway.
    pub fn owner() -> Self {
        Self { name: "owner".to_owned(), role: CallerRole::Admin }
    }

    /// Refuses what the caller may not ask. Gives a warning if it lowers an option instead.
    pub fn authorize(
        &self,
        question: &Question,
        options: &mut JobOptions,
    ) -> Result<Option<Warning>> {
        if self.role < question.of.role {
            let message = format!("{} may not use `{}`", self.name, question.of.name);
            return Err(Error::new(ErrorCode::Denied, message).hint("ask an administrator"));
        }
        if self.role == CallerRole::Admin || options.priority <= 0 {
            return Ok(None);
        }
        options.priority = 0;
        let message = "only an administrator can raise a priority, so the job ran at 0";
        Ok(question.of.is_job().then(|| Warning::new("priority_lowered", message)))
    }
}
