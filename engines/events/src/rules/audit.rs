//! Rules use Sysmon's names. This is what the Security log calls the same things, as in pySigma's
//! pipeline for Windows auditing.

pub(super) const PROCESS_CREATED: i64 = 4688;
pub(super) const REGISTRY_VALUE_CHANGED: i64 = 4657;

/// Event 4657's `OperationType`, as the log has it and as Windows words it.
const VALUE_CREATED: [&str; 2] = ["%%1904", "new registry value created"];
const VALUE_MODIFIED: [&str; 2] = ["%%1905", "existing registry value modified"];
/// Sysmon's fields for the registry that event 4657 has nothing like.
pub(super) const NOT_IN_REGISTRY_EVENTS: [&str; 3] = ["EventType", "NewName", "User"];

/// Which values of `OperationType` a category means. None if it is not about that.
pub(super) fn operations(category: &str) -> Vec<&'static str> {
    match category {
        "registry_add" => VALUE_CREATED.to_vec(),
        "registry_set" => VALUE_MODIFIED.to_vec(),
        "registry_event" => [VALUE_CREATED, VALUE_MODIFIED].concat(),
        _ => Vec::new(),
    }
}

/// The Security log's field for one of Sysmon's.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Renamed {
    pub(crate) name: &'static str,
    pub(crate) respelling: Option<Respelling>,
}

pub(super) fn renamed(name: &str, is_registry: bool) -> Option<Renamed> {
    let (name, respelling) = match (name.to_ascii_lowercase().as_str(), is_registry) {
        ("image", true) => ("ProcessName", None),
        ("targetobject", true) => ("ObjectName", Some(Respelling::RegistryPath)),
        ("details", true) => ("NewValue", Some(Respelling::RegistryValue)),
        ("details", false) => ("NewValue", None),
        ("image", false) => ("NewProcessName", None),
        ("parentimage", _) => ("ParentProcessName", None),
        ("logonid", _) => ("SubjectLogonId", None),
        _ => return None,
    };
    Some(Renamed { name, respelling })
}

/// Sysmon also spells these values otherwise, and rules expect its spelling. A field gets both.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Respelling {
    RegistryPath,
    RegistryValue,
}

impl Respelling {
    /// The other field that it takes.
    pub(crate) fn companion(self) -> &'static str {
        match self {
            Self::RegistryPath => "ObjectValueName",
            Self::RegistryValue => "NewValueType",
        }
    }

    pub(crate) fn apply(self, value: &str, companion: Option<&str>) -> Option<String> {
        match self {
            Self::RegistryPath => Some(registry_path(value, companion)),
            Self::RegistryValue => {
                companion.filter(|kind| ["%%1876", "REG_DWORD"].contains(kind))?;
                Some(format!("DWORD ({:#010x})", value.trim().parse::<u32>().ok()?))
            }
        }
    }
}

/// Sysmon names the hive and the control set as the registry's editor does, and ends with the value.
fn registry_path(key: &str, value_name: Option<&str>) -> String {
    let is = |step: &str, name: &str| step.eq_ignore_ascii_case(name);
    let mut steps = Vec::from_iter(key.split('\\'));
    let hive = match steps[..] {
        ["", root, hive, ..] if is(root, "REGISTRY") && is(hive, "MACHINE") => Some("HKLM"),
        ["", root, hive, ..] if is(root, "REGISTRY") && is(hive, "USER") => Some("HKU"),
        _ => None,
    };
    if let Some(hive) = hive {
        steps.splice(..3, [hive]);
    }
    if let ["HKLM", system, set, ..] = &mut steps[..]
        && is(system, "SYSTEM")
        && is(set.trim_end_matches(|letter: char| letter.is_ascii_digit()), "ControlSet")
    {
        *set = "CurrentControlSet";
    }
    steps.extend(value_name.map(|name| if name.is_empty() { "(Default)" } else { name }));
    steps.join("\\")
}
