//! Which events a rule's `logsource` means.

use std::path::Path;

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
    ("security", &["security"]),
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
    ("process_creation", "security", &[PROCESS_CREATED]),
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
const PROCESS_CREATED: i64 = 4688;

/// Providers that write to one channel only.
const PROVIDERS: [(&str, &str); 6] = [
    ("Microsoft-Windows-Security-Auditing", "Security"),
    ("Microsoft Windows security auditing.", "Security"),
    ("Microsoft-Windows-Sysmon", "Microsoft-Windows-Sysmon/Operational"),
    ("Service Control Manager", "System"),
    ("Application Error", "Application"),
    ("MsiInstaller", "Application"),
];

/// A `logsource` as it is written. Two categories can mean the same events.
#[derive(Default)]
pub(super) struct Heading([Option<String>; 2]);

impl Heading {
    pub(super) fn of(given: &rsigma_parser::LogSource) -> Self {
        Self([&given.category, &given.service].map(|name| name.as_deref().map(str::to_lowercase)))
    }

    /// Whether the other says all that this one does.
    pub(super) fn covers(&self, other: &Self) -> bool {
        self.0.iter().zip(&other.0).all(|(own, other)| own.is_none() || own == other)
    }
}

pub(crate) struct LogSource {
    /// In lowercase.
    pub(crate) channel: String,
    /// None for every event of the channel.
    pub(crate) event_ids: &'static [i64],
}

impl LogSource {
    pub(super) fn all_of(given: &rsigma_parser::LogSource) -> Result<Vec<Self>, String> {
        let lower = |name: &Option<String>| name.as_ref().map(|name| name.to_lowercase());
        if let Some(product) = lower(&given.product).filter(|product| product != "windows") {
            return Err(format!("it is for `{product}`, and not for Windows"));
        }
        let of_service = lower(&given.service).map(|service| {
            let found = SERVICES.iter().find(|(name, _)| *name == service);
            let (_, channels) =
                found.ok_or(format!("no channel is known for the service `{service}`"))?;
            let channel = |name: &&str| Self {
                channel: name.replace(WINDOWS, "microsoft-windows-"),
                event_ids: &[],
            };
            Ok::<_, String>(Vec::from_iter(channels.iter().map(channel)))
        });
        let of_service = of_service.transpose()?;
        let Some(category) = lower(&given.category) else {
            return Ok(of_service.unwrap_or_default());
        };
        let is_in_service = |channel: &str| {
            of_service.as_ref().is_none_or(|it| it.iter().any(|source| source.channel == channel))
        };
        let found = CATEGORIES
            .iter()
            .filter(|(name, channel, _)| *name == category && is_in_service(channel));
        let sources = Vec::from_iter(
            found.map(|&(_, channel, event_ids)| Self { channel: channel.to_owned(), event_ids }),
        );
        if sources.is_empty() {
            return Err(format!("no event log is known to hold the category `{category}`"));
        }
        Ok(sources)
    }

    /// Rules for a category use Sysmon's names.
    pub(crate) fn field<'a>(&self, name: &'a str) -> &'a str {
        match self.event_ids {
            [PROCESS_CREATED] if name.eq_ignore_ascii_case("Image") => "NewProcessName",
            [PROCESS_CREATED] if name.eq_ignore_ascii_case("ParentImage") => "ParentProcessName",
            _ => name,
        }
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
