//! The options of every command.

use std::num::NonZeroU32;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use clap::{Args, ValueEnum};
use crisol_core::Registry;
use crisol_messages::{Error, JobOptions, Result, Secret, parse_size};
use crisol_service::Topology;
use crisol_store::Store;

use crate::access::AccessArgs;
use crate::output::{Format, destination, endless_workbook};
use crate::place::Place;

pub(crate) const CORES_MAX: i64 = 1024;

#[derive(Args)]
#[command(next_help_heading = "Options of every command", next_display_order = 100)]
pub struct Global {
    /// The folder that holds the datasets, or s3://BUCKET/PREFIX [default: `crisol` in the platform's data folder]
    #[arg(long, global = true, env = "CRISOL_DATA", value_name = "DIR")]
    pub data: Option<PathBuf>,
    /// The most disk that this machine's copies of a bucket's files may take [default: 10GiB]
    #[arg(long, global = true, env = "CRISOL_LOCAL_COPIES", value_name = "SIZE", value_parser = parse_size)]
    pub(crate) local_copies: Option<u64>,
    /// How to print the answer [default: table, or what the name of --output suggests]
    #[arg(
        long,
        global = true,
        default_value = "table",
        ignore_case = true,
        hide_default_value = true
    )]
    pub format: Format,
    /// Write the answer to this file instead of printing it
    #[arg(long, global = true, value_name = "FILE")]
    pub output: Option<PathBuf>,
    #[command(flatten)]
    pub options: JobOptions,
    /// How many of this machine's cores to use [default: all]
    #[arg(long, global = true, env = "CRISOL_CORES", value_name = "N", value_delimiter = ',')]
    #[arg(value_parser = clap::value_parser!(u32).range(1..=CORES_MAX))]
    pub cores: Vec<u32>,
    /// Divide the cores into groups, as on a cluster. For testing that it changes no answer
    #[arg(long, global = true, hide = true, default_value = "1")]
    #[arg(value_parser = clap::value_parser!(u32).range(1..=CORES_MAX))]
    groups: u32,
    #[command(flatten)]
    pub access: AccessArgs,
    /// Whether the command itself ends in order on Ctrl-C.
    #[arg(skip)]
    pub(crate) handles_signals: bool,
    #[arg(skip)]
    place: OnceLock<Result<Place>>,
    /// Makes the engines of this build.
    #[arg(skip = Registry::default as fn() -> Registry)]
    pub registry: fn() -> Registry,
}

impl Global {
    pub fn server(&self) -> Option<&Secret> {
        self.access.server()
    }

    /// Settles where answers go and in what format. `is_format_given` says that the user chose one.
    pub(crate) fn choose_output(&mut self, is_format_given: bool) -> Result<()> {
        if let Some(path) = self.output.as_ref().filter(|path| *path != Path::new("-")) {
            destination::choose_file(path)?;
            let suggested =
                path.extension().and_then(|it| Format::from_str(it.to_str()?, true).ok());
            self.format = suggested.filter(|_| !is_format_given).unwrap_or(self.format);
        }
        if self.format == Format::Xlsx && destination::is_terminal() {
            return Err(Error::bad_request("a workbook cannot be shown on a terminal")
                .hint("name a file with --output, as in --output rows.xlsx"));
        }
        Ok(())
    }

    /// For a command that gives one answer after another.
    pub(crate) fn refuse_workbook(&self) -> Result<()> {
        if self.format == Format::Xlsx { Err(endless_workbook()) } else { Ok(()) }
    }

    /// What `--data` names.
    pub(crate) fn place(&self) -> Result<Place> {
        let find = || {
            let typed = self.data.clone().or_else(|| Some(dirs::data_dir()?.join("crisol")));
            let hint = "name a folder with --data or CRISOL_DATA";
            match typed {
                None => Err(Error::bad_request("this user has no data folder").hint(hint)),
                Some(typed) if typed.is_file() => {
                    Place::parse(&typed).map_err(|error| error.hint(hint))
                }
                Some(typed) => Place::parse(&typed),
            }
        };
        self.place.get_or_init(find).clone()
    }

    /// For what stays on this machine even when the datasets are in a bucket.
    pub fn data_folder(&self) -> Result<PathBuf> {
        self.place()?.local_folder()
    }

    #[cfg(feature = "bucket")]
    pub(crate) fn copies_bytes_max(&self) -> u64 {
        self.local_copies.unwrap_or(10 << 30)
    }

    /// The datasets of `--data`. A process that answers many questions gives it a page cache.
    pub(crate) fn store(&self, page_cache_bytes: Option<u64>) -> Result<Store> {
        let folder = self.data_folder()?;
        #[cfg(feature = "bucket")]
        if let Place::Bucket(bucket) = self.place()? {
            use crisol_store::{BucketVault, Mirror};
            let vault = std::sync::Arc::new(BucketVault::new(bucket, None));
            let indexes = (self.registry)().indexes.into_iter().map(|index| index.name());
            let cache_bytes = page_cache_bytes.unwrap_or(0);
            let mirror = Mirror::of_bucket(
                vault,
                &folder.join("copies"),
                indexes,
                cache_bytes,
                self.copies_bytes_max(),
            );
            return Ok(Store::mirrored(mirror.into()));
        }
        Ok(page_cache_bytes
            .map_or_else(|| Store::new(&folder), |bytes| Store::caching(&folder, bytes)))
    }

    /// From a bucket they are read again only every few seconds, and not for each request.
    #[cfg(feature = "serve")]
    pub(crate) fn users(&self) -> Result<crisol_web::Users> {
        let place = self.place()?;
        let kept_for = std::time::Duration::from_secs(if place.is_folder() { 0 } else { 2 });
        Ok(crisol_web::Users::new(place.objects(), kept_for))
    }

    pub fn topology(&self) -> Topology {
        let at_least_one = |count| NonZeroU32::new(count).unwrap_or(NonZeroU32::MIN);
        Topology {
            cores: at_least_one(self.cores.first().copied().unwrap_or_else(machine_cores)),
            groups: at_least_one(self.groups),
        }
    }
}

pub fn machine_cores() -> u32 {
    std::thread::available_parallelism().map_or(1, |cores| cores.get() as u32)
}
