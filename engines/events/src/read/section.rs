//! What each part of an event's XML gives its columns and its own fields.

use super::names;
use crate::event::Draft;

/// A child of `<Event>`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Section {
    System,
    EventData,
    UserData,
    RenderingInfo,
    Other,
}

impl Section {
    pub(super) fn named(name: &str) -> Self {
        match name {
            "System" => Self::System,
            "EventData" => Self::EventData,
            "UserData" | "DebugData" | "ProcessingErrorData" => Self::UserData,
            "RenderingInfo" => Self::RenderingInfo,
            _ => Self::Other,
        }
    }

    /// True if the value is the name of its element's field.
    pub(super) fn take_attribute(
        self,
        element: &str,
        key: &str,
        value: &str,
        draft: &mut Draft,
    ) -> bool {
        match self {
            Self::EventData => return key == "Name" && !value.is_empty(),
            Self::System if let Some(slot) = names::in_system(element, key) => {
                draft.set(slot, value)
            }
            Self::UserData if !key.starts_with("xmlns") => {
                draft.push_field(&format!("{element:.100}_{key}"), value)
            }
            _ => {}
        }
        false
    }

    pub(super) fn take_leaf(self, name: &str, value: &str, draft: &mut Draft) {
        match self {
            Self::EventData | Self::UserData => draft.push_field(name, value),
            Self::System
                if !value.is_empty()
                    && let Some(slot) = names::in_system(name, "") =>
            {
                draft.set(slot, value)
            }
            Self::RenderingInfo if name == "Message" => draft.push_field(name, value),
            _ => {}
        }
    }
}
