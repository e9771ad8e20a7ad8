//! Which events a rule's `logsource` means.

use std::path::Path;
use std::sync::Arc;

use super::audit::{self, NOT_IN_REGISTRY_EVENTS, PROCESS_CREATED, REGISTRY_VALUE_CHANGED};
use super::keys::Keys;
use super::{Check, Condition, Place, Renamed, Test};

const SECURITY: &str = "security";
const SYSMON: &str = "microsoft-windows-sysmon/operational";
const POWERSHELL: &str = "microsoft-windows-powershell/operational";
const POWERSHELL_CORE: &str = "powershellcore/operational";
const POWERSHELL_CLASSIC: &str = "windows powershell";
/// Stands for `microsoft-windows-` in [`SERVICES`].
const WINDOWS: char = '~';

/// Each of Sigma's services, and its channels in lowercase, as Sigma and as Windows spell them.
const SERVICES: &[(&str, &[&str])] = &[
    ("application", &["application"]),
    (
        "application-experience",
        &[
            "~application-experience/program-telemetry",
            "~application-experience/program-compatibility-assistant",
        ],
    ),
    (
        "applocker",
        &[
            "~applocker/msi and script",
            "~applocker/exe and dll",
            "~applocker/packaged app-deployment",
            "~applocker/packaged app-execution",
        ],
    ),
    ("appmodel-runtime", &["~appmodel-runtime/admin"]),
    ("appxdeployment-server", &["~appxdeploymentserver/operational"]),
    ("appxpackaging-om", &["~appxpackaging/operational"]),
    ("bitlocker", &["~bitlocker/bitlocker management"]),
    ("bits-client", &["~bits-client/operational"]),
    ("capi2", &["~capi2/operational"]),
    (
        "certificateservicesclient-lifecycle-system",
        &["~certificateservicesclient-lifecycle-system/operational"],
    ),
    ("codeintegrity-operational", &["~codeintegrity/operational"]),
    ("dhcp", &["~dhcp-server/operational"]),
    ("diagnosis-scripted", &["~diagnosis-scripted/operational"]),
    ("dns-client", &["~dns client events/operational", "~dns-client/operational"]),
    ("dns-server", &["dns server"]),
    ("dns-server-analytic", &["~dns-server/analytical", "~dnsserver/analytical"]),
    ("dns-server-audit", &["~dns-server/audit", "~dnsserver/audit"]),
    ("driver-framework", &["~driverframeworks-usermode/operational"]),
    ("firewall-as", &["~windows firewall with advanced security/firewall"]),
    ("hyper-v-worker", &["~hyper-v-worker", "~hyper-v-worker-admin"]),
    ("iis-configuration", &["microsoft-iis-configuration/operational"]),
    ("kernel-event-tracing", &["~kernel-eventtracing", "~kernel-eventtracing/admin"]),
    ("kernel-shimengine", &["~kernel-shimengine/operational", "~kernel-shimengine/diagnostic"]),
    ("ldap", &["~ldap-client/debug"]),
    ("lsa-server", &["~lsa/operational"]),
    ("microsoft-servicebus-client", SERVICE_BUS),
    ("msexchange-management", &["msexchange management"]),
    ("ntfs", &["~ntfs/operational"]),
    ("ntlm", &["~ntlm/operational"]),
    ("openssh", &["openssh/operational"]),
    ("powershell", &[POWERSHELL, POWERSHELL_CORE]),
    ("powershell-classic", &[POWERSHELL_CLASSIC]),
    ("printservice-admin", &["~printservice/admin"]),
    ("printservice-operational", &["~printservice/operational"]),
    ("security", &[SECURITY]),
    (
        "security-mitigations",
        &[
            "~security-mitigations/kernel mode",
            "~security-mitigations/user mode",
            "~security-mitigations/kernelmode",
            "~security-mitigations/usermode",
        ],
    ),
    ("sense", &["~sense/operational"]),
    ("servicebus-client", SERVICE_BUS),
    ("shell-core", &["~shell-core/operational"]),
    ("smbclient-connectivity", &["~smbclient/connectivity"]),
    ("smbclient-security", &["~smbclient/security"]),
    ("smbserver-connectivity", &["~smbserver/connectivity"]),
    ("sysmon", &[SYSMON]),
    ("system", &["system"]),
    ("taskscheduler", &["~taskscheduler/operational"]),
    (
        "terminalservices-localsessionmanager",
        &["~terminalservices-localsessionmanager/operational"],
    ),
    ("vhdmp", &["~vhdmp/operational", "~vhdmp-operational"]),
    ("windefend", &["~windows defender/operational"]),
    ("wmi", &["~wmi-activity/operational"]),
];
const SERVICE_BUS: &[&str] =
    &["microsoft-servicebus-client/operational", "microsoft-servicebus-client/admin"];

const CATEGORIES: &[(&str, &str, &[i64])] = &[
    ("process_creation", SECURITY, &[PROCESS_CREATED]),
    ("registry_add", SECURITY, &[REGISTRY_VALUE_CHANGED]),
    ("registry_set", SECURITY, &[REGISTRY_VALUE_CHANGED]),
    ("registry_event", SECURITY, &[REGISTRY_VALUE_CHANGED]),
    ("process_creation", SYSMON, &[1]),
    ("file_change", SYSMON, &[2]),
    ("network_connection", SYSMON, &[3]),
    ("sysmon_status", SYSMON, &[4, 16]),
    ("process_termination", SYSMON, &[5]),
    ("driver_load", SYSMON, &[6]),
    ("image_load", SYSMON, &[7]),
    ("create_remote_thread", SYSMON, &[8]),
    ("raw_access_thread", SYSMON, &[9]),
    ("process_access", SYSMON, &[10]),
    ("file_event", SYSMON, &[11]),
    ("registry_add", SYSMON, &[12]),
    ("registry_delete", SYSMON, &[12]),
    ("registry_set", SYSMON, &[13]),
    ("registry_rename", SYSMON, &[14]),
    ("registry_event", SYSMON, &[12, 13, 14]),
    ("create_stream_hash", SYSMON, &[15]),
    ("pipe_created", SYSMON, &[17, 18]),
    ("wmi_event", SYSMON, &[19, 20, 21]),
    ("dns_query", SYSMON, &[22]),
    ("file_delete", SYSMON, &[23, 26]),
    ("clipboard_capture", SYSMON, &[24]),
    ("process_tampering", SYSMON, &[25]),
    ("file_delete_detected", SYSMON, &[26]),
    ("file_block_executable", SYSMON, &[27]),
    ("file_block_shredding", SYSMON, &[28]),
    ("file_executable_detected", SYSMON, &[29]),
    ("sysmon_error", SYSMON, &[255]),
    ("ps_module", POWERSHELL, &[4103]),
    ("ps_module", POWERSHELL_CORE, &[4103]),
    ("ps_script", POWERSHELL, &[4104]),
    ("ps_script", POWERSHELL_CORE, &[4104]),
    ("ps_classic_start", POWERSHELL_CLASSIC, &[400]),
    ("ps_classic_provider_start", POWERSHELL_CLASSIC, &[600]),
    ("ps_classic_script", POWERSHELL_CLASSIC, &[800]),
];
/// The last two are notes for people.
const KEYS: [&str; 5] = ["category", "product", "service", "definition", "description"];

/// Providers that write to one channel only.
const PROVIDERS: [(&str, &str); 6] = [
    ("Microsoft-Windows-Security-Auditing", "Security"),
    ("Microsoft Windows security auditing.", "Security"),
    ("Microsoft-Windows-Sysmon", "Microsoft-Windows-Sysmon/Operational"),
    ("Service Control Manager", "System"),
    ("Application Error", "Application"),
    ("MsiInstaller", "Application"),
];

/// A `logsource` as it is written, in lowercase. Two categories can mean the same events.
#[derive(Default)]
pub(super) struct Heading {
    category: Option<String>,
    service: Option<String>,
}

impl Heading {
    pub(super) fn of(rule: Keys) -> Result<Self, String> {
        let Some(keys) = rule.part("logsource")? else {
            return Ok(Self::default());
        };
        let keys = keys.only(&KEYS)?;
        let lower = |key| keys.text(key).map(|name| name.map(|name| name.to_lowercase()));
        if let Some(product) = lower("product")?.filter(|product| product != "windows") {
            return Err(format!("it is for `{product}`, and not for Windows"));
        }
        Ok(Self { category: lower("category")?, service: lower("service")? })
    }

    /// Whether the other says all that this one does.
    pub(super) fn covers(&self, other: &Self) -> bool {
        (self.category.is_none() || self.category == other.category)
            && (self.service.is_none() || self.service == other.service)
    }
}

#[derive(Default)]
pub(crate) struct LogSource {
    /// In lowercase.
    pub(crate) channel: String,
    /// None for every event of the channel.
    pub(crate) event_ids: &'static [i64],
    /// What else an event must pass to be of the category.
    pub(crate) test: Option<Arc<Test>>,
    /// A field that the rule asks for, and that these events have nothing like. It is not tried on
    /// them, since a `not` of that field would always hold.
    pub(crate) lacks: Option<&'static str>,
}

impl LogSource {
    /// None for a rule that sees every event.
    pub(super) fn all_of(
        heading: &Heading,
        condition: &Condition<Arc<Test>>,
    ) -> Result<Vec<Self>, String> {
        let of_service = heading.service.as_deref().map(Self::of_service).transpose()?;
        let Some(category) = &heading.category else {
            return Ok(of_service.unwrap_or_default());
        };
        let is_in_service = |channel: &str| {
            of_service.as_ref().is_none_or(|it| it.iter().any(|source| source.channel == channel))
        };
        let found = CATEGORIES
            .iter()
            .filter(|(name, channel, _)| name == category && is_in_service(channel));
        let sources = Vec::from_iter(found.map(|&(_, channel, event_ids)| {
            let source = Self { channel: channel.to_owned(), event_ids, ..Self::default() };
            if source.is_audited_registry() {
                source.of_registry(category, condition)
            } else {
                source
            }
        }));
        match sources[..] {
            [] => Err(format!("no event log is known to hold the category `{category}`")),
            [Self { lacks: Some(field), .. }] => {
                Err(format!("event {REGISTRY_VALUE_CHANGED} has nothing like the field `{field}`"))
            }
            _ => Ok(sources),
        }
    }

    fn of_service(service: &str) -> Result<Vec<Self>, String> {
        let found = SERVICES.iter().find(|(name, _)| *name == service);
        let (_, channels) =
            found.ok_or(format!("no channel is known for the service `{service}`"))?;
        let source = |name: &&str| Self {
            channel: name.replace(WINDOWS, "microsoft-windows-"),
            ..Self::default()
        };
        Ok(channels.iter().map(source).collect())
    }

    fn is_audited_registry(&self) -> bool {
        self.event_ids == [REGISTRY_VALUE_CHANGED]
    }

    fn of_registry(self, category: &str, condition: &Condition<Arc<Test>>) -> Self {
        let operations = audit::operations(category).into_iter();
        let check = Check::Literals(operations.map(|it| (Place::Whole, it.to_owned())).collect());
        let mut lacks = None;
        condition.each_test(&mut |test| {
            let name = test.field.as_deref().unwrap_or_default();
            let mut absent = NOT_IN_REGISTRY_EVENTS.into_iter();
            lacks = lacks.or(absent.find(|absent| absent.eq_ignore_ascii_case(name)));
        });
        let test = Some(Arc::new(Test { field: Some("OperationType".to_owned()), check }));
        Self { test, lacks, ..self }
    }

    /// What these events call a rule's field, if it is something else.
    pub(crate) fn renamed(&self, name: &str) -> Option<Renamed> {
        audit::renamed(name, self.is_audited_registry()).filter(|_| self.channel == SECURITY)
    }
}

/// For an export that does not name the channel.
pub(crate) fn channel_of_provider(provider: &str) -> Option<&'static str> {
    PROVIDERS
        .iter()
        .find(|(known, _)| known.eq_ignore_ascii_case(provider))
        .map(|(_, channel)| *channel)
}

/// The words of a file's name, without its extensions, each between spaces.
fn words(file: &str) -> String {
    let name = Path::new(file.trim_end_matches(".gz")).file_stem().unwrap_or_default();
    let name = name.to_string_lossy().to_lowercase();
    let words =
        name.split(|letter: char| !letter.is_alphanumeric()).filter(|word| !word.is_empty());
    format!(" {} ", Vec::from_iter(words).join(" "))
}

/// As `Security.yml` is after `PC7_security_0412.evtx`.
pub fn is_named_after(rule_file: &str, log_file: &str) -> bool {
    words(log_file).contains(&words(rule_file))
}

pub fn is_named_after_a_known_log(rule_file: &str) -> bool {
    SERVICES.iter().any(|(service, _)| words(service) == words(rule_file))
}
