//! From an address and the `AWS_*` variables to a client.

use std::time::Duration;

use crisol_messages::{Error, Result};
use object_store::aws::{AmazonS3, AmazonS3Builder, AmazonS3ConfigKey as Key, S3ConditionalPut};
use object_store::path::Path;
use object_store::{ClientConfigKey, RetryConfig};
use url::Url;

/// A reply that stands still for this long is asked for again.
const SILENCE_MAX: &str = "20s";

pub(crate) struct Settings {
    pub(crate) bucket: String,
    pub(crate) prefix: Path,
    /// The server's origin, if it is not Amazon's.
    pub(crate) endpoint: Option<String>,
    builder: AmazonS3Builder,
}

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().map(|value| value.trim().to_owned()).filter(|value| !value.is_empty())
}

impl Settings {
    /// No error repeats the address or a variable, since people put keys in both.
    pub(crate) fn read(address: &str) -> Result<Self> {
        let (bucket, prefix) = parse_address(address)?;
        let mut builder = AmazonS3Builder::new();
        for (name, _) in std::env::vars_os() {
            let name = name.to_string_lossy();
            if let (true, Ok(key), Some(value)) =
                (name.starts_with("AWS_"), name.to_lowercase().parse(), variable(&name))
            {
                // They go into headers.
                if value.chars().any(|letter| letter.is_control() || !letter.is_ascii()) {
                    return Err(Error::bad_request(format!(
                        "{name} has a character that it cannot have"
                    ))
                    .hint("copy its value again"));
                }
                builder = builder.with_config(key, value);
            }
        }
        check_keys(&builder)?;
        let endpoint =
            [Key::S3Endpoint, Key::Endpoint].iter().find_map(|key| builder.get_config_value(key));
        let endpoint = endpoint.as_deref().map(parse_endpoint).transpose()?;
        let is_plain = endpoint.as_ref().is_some_and(|url| url.scheme() == "http");
        let client = |key| Key::Client(key);
        builder = builder
            .with_bucket_name(&bucket)
            .with_conditional_put(S3ConditionalPut::ETagMatch)
            .with_retry(RetryConfig { max_retries: 0, ..RetryConfig::default() })
            .with_config(client(ClientConfigKey::Timeout), format!("{}s", TRANSFER_MAX.as_secs()))
            .with_config(client(ClientConfigKey::ReadTimeout), SILENCE_MAX)
            .with_allow_http(is_plain);
        // Reading the system's authorities takes longer than a search.
        if is_plain && builder.get_config_value(&Key::AccessKeyId).is_some() {
            builder = builder.with_config(client(ClientConfigKey::NoSystemCertificates), "true");
        }
        let endpoint = endpoint.map(|url| url.origin().ascii_serialization());
        Ok(Self { bucket, prefix, endpoint, builder })
    }

    /// The wait for a reply to a large upload is as long as the upload, so it is no sign of silence.
    pub(crate) fn client(&self, is_for_large_puts: bool) -> Result<AmazonS3> {
        // It fails only if there is one already.
        #[allow(deprecated, reason = "the NATS client uses ring too")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let mut builder = self.builder.clone();
        if is_for_large_puts {
            let time = format!("{}s", TRANSFER_MAX.as_secs());
            builder = builder.with_config(Key::Client(ClientConfigKey::ReadTimeout), time);
        }
        builder.build().map_err(|_| {
            Error::bad_request("the AWS_* variables cannot be used as they are")
                .hint("check each, and that this machine has its certificate authorities")
        })
    }
}

const TRANSFER_MAX: Duration = Duration::from_secs(15 * 60);

fn parse_address(address: &str) -> Result<(String, Path)> {
    let refuse = |cause: &str| Error::bad_request(format!("the bucket's address {cause}"));
    let rest = address.split_once("://").map_or("", |(_, rest)| rest);
    let (bucket, prefix) = rest.split_once('/').unwrap_or((rest, ""));
    let is_plain = |letter: char| letter.is_ascii_alphanumeric() || "._-".contains(letter);
    if !bucket.starts_with(|letter: char| letter.is_ascii_alphanumeric())
        || !bucket.chars().all(is_plain)
    {
        return Err(refuse("does not start with a bucket's name").hint(
            "write s3://BUCKET/PREFIX, with the server in AWS_ENDPOINT_URL and the keys in \
             AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY",
        ));
    }
    let prefix = Path::parse(prefix).ok().filter(|_| !prefix.contains('?')).ok_or_else(|| {
        refuse("has a prefix that cannot be used").hint("leave out `?`, `//`, `.` and `..`")
    })?;
    Ok((bucket.to_owned(), prefix))
}

fn parse_endpoint(text: &str) -> Result<Url> {
    let is_fit = |url: &Url| {
        ["http", "https"].contains(&url.scheme())
            && url.username().is_empty()
            && url.password().is_none()
            && url.query().is_none()
            && text.parse::<http::Uri>().is_ok()
    };
    Url::parse(text).ok().filter(is_fit).ok_or_else(|| {
        Error::bad_request("AWS_ENDPOINT_URL is not the address of a server")
            .hint("write it as https://HOST or http://HOST:PORT, with no keys in it")
    })
}

/// With no keys the library would ask a cloud machine's metadata address, which on a laptop is a
/// long wait or a stranger. So that is done only when it is asked for.
fn check_keys(builder: &AmazonS3Builder) -> Result<()> {
    let has = |key| builder.get_config_value(&key).is_some();
    let has_role = (has(Key::WebIdentityTokenFile) && has(Key::RoleArn))
        || has(Key::ContainerCredentialsRelativeUri)
        || (has(Key::ContainerCredentialsFullUri) && has(Key::ContainerAuthorizationTokenFile))
        || variable("AWS_EC2_METADATA_DISABLED").is_some_and(|it| it.eq_ignore_ascii_case("false"));
    let is_public = builder.get_config_value(&Key::SkipSignature).is_some_and(|it| it == "true");
    match (has(Key::AccessKeyId), has(Key::SecretAccessKey)) {
        (true, true) => Ok(()),
        (false, false) if has_role || is_public => Ok(()),
        _ => Err(Error::bad_request("a bucket needs keys").hint(
            "set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_EC2_METADATA_DISABLED=false \
             to use a cloud machine's own role",
        )),
    }
}
