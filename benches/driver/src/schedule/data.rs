//! The workload's datasets: a small and a large one of each kind, all invented.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::Path;

use crisol_cli::Session;
use crisol_ingest::{Files, Ingest};
use crisol_messages::{DatasetKind, Error, Reading, Result};
use jiff::civil::date;
use jiff::{Span, Timestamp};
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

const SYLLABLES: [&str; 20] = [
    "ba", "ce", "di", "fo", "gu", "la", "me", "ni", "po", "ru", "sa", "te", "vi", "zo", "al", "en",
    "is", "or", "tra", "ción",
];
const WORDS: f64 = 100_000.0;
pub(super) const SHOPS: u32 = 1000;
pub(super) const EVENT_IDS: [u32; 6] = [4624, 4625, 4634, 4672, 4688, 5156];
const FILE_ROWS: u64 = 200_000;

type Writer = fn(&mut dyn Write, u64, &mut StdRng) -> io::Result<()>;

struct DatasetSpec {
    name: &'static str,
    kind: DatasetKind,
    extension: &'static str,
    header: &'static str,
    /// Of the large one. The small one has a twentieth.
    items: u64,
    write: Writer,
}

const DATASETS: [DatasetSpec; 4] = [
    DatasetSpec {
        name: "gazette",
        kind: DatasetKind::Documents,
        extension: "xml",
        header: "",
        items: 24_000,
        write: document,
    },
    DatasetSpec {
        name: "sales",
        kind: DatasetKind::Table,
        extension: "csv",
        header: "day,shop,product,units,price\n",
        items: 3_000_000,
        write: sale,
    },
    DatasetSpec {
        name: "places",
        kind: DatasetKind::Table,
        extension: "csv",
        header: "name,lat,lon,floors\n",
        items: 1_000_000,
        write: place,
    },
    DatasetSpec {
        name: "logs",
        kind: DatasetKind::Events,
        extension: "jsonl",
        header: "",
        items: 300_000,
        write: event,
    },
];

/// `size` multiplies every dataset.
pub(super) fn ingest(session: &Session, folder: &Path, size: f64) -> Result<()> {
    let shops = DatasetSpec { name: "shops", header: "shop,region\n", write: shop, ..DATASETS[1] };
    shops.ingest("shops", SHOPS.into(), session, folder)?;
    for spec in &DATASETS {
        for (suffix, share) in [("small", 0.05), ("large", 1.0)] {
            let items = (spec.items as f64 * size * share).ceil() as u64;
            spec.ingest(&format!("{}_{suffix}", spec.name), items, session, folder)?;
        }
    }
    Ok(())
}

impl DatasetSpec {
    fn ingest(&self, dataset: &str, items: u64, session: &Session, folder: &Path) -> Result<()> {
        let folder = folder.join(dataset);
        self.write_files(items, &folder).map_err(|cause| Error::io("write in", &folder, &cause))?;
        let files = Files::Paths { paths: vec![folder.clone()], reading: Reading::default() };
        let ingest =
            Ingest { dataset: dataset.parse()?, kind: self.kind, files, table: Default::default() };
        let (answer, _) = session.ask_for_rows(ingest)?;
        if answer.changes.map(|changes| changes.added) != Some(items) {
            return Err(Error::internal(format_args!(
                "`{dataset}` lacks rows: {:?}",
                answer.refused.first()
            )));
        }
        fs::remove_dir_all(&folder).map_err(|cause| Error::io("remove", &folder, &cause))
    }

    fn write_files(&self, items: u64, folder: &Path) -> io::Result<()> {
        fs::create_dir_all(folder)?;
        let file_items = if self.kind == DatasetKind::Documents { 1 } else { FILE_ROWS };
        let mut random = StdRng::seed_from_u64(items);
        for first in (0..items).step_by(file_items as usize) {
            let mut out =
                BufWriter::new(File::create(folder.join(format!("{first}.{}", self.extension)))?);
            out.write_all(self.header.as_bytes())?;
            (first..items.min(first + file_items))
                .try_for_each(|n| (self.write)(&mut out, n, &mut random))?;
            out.flush()?;
        }
        Ok(())
    }
}

/// By Zipf's law, and the rarer the longer, as in any language.
pub(super) fn word(random: &mut StdRng) -> String {
    let (mut rank, mut word) = (WORDS.powf(random.random()) as usize, String::new());
    while rank > 0 {
        word += SYLLABLES[rank % SYLLABLES.len()];
        rank /= SYLLABLES.len();
    }
    word
}

fn words(count: usize, random: &mut StdRng) -> String {
    Vec::from_iter((0..count).map(|_| word(random))).join(" ")
}

fn document(out: &mut dyn Write, number: u64, random: &mut StdRng) -> io::Result<()> {
    let day = (date(2030, 1, 1) + Span::new().days(number as i64 % 730)).strftime("%Y%m%d");
    let (subject, name) = (words(6, random), words(3, random));
    let deed =
        if number.is_multiple_of(100) { format!("se indulta a don {name}") } else { subject };
    write!(
        out,
        "<documento><metadatos><identificador>BOE-A-2030-{number}</identificador>\
         <titulo>Real Decreto {number}/2030, por el que {deed}.</titulo><seccion>3</seccion>\
         <departamento>Ministerio {}</departamento><rango>Real Decreto</rango>\
         <fecha_publicacion>{day}</fecha_publicacion></metadatos><texto>",
        SYLLABLES[number as usize % SYLLABLES.len()],
    )?;
    for _ in 0..random.random_range(2..40) {
        write!(out, "<p>{}, {} euros.</p>", words(60, random), random.random_range(1..1_000_000))?;
    }
    if number.is_multiple_of(20) {
        write!(out, "<p><img src=\"/{number}.png\"/></p>")?;
    }
    if number.is_multiple_of(5) {
        let signers = [
            ("rey", "FELIPE R."),
            ("ministro", "La Ministra de Faros,"),
            ("ministro", &name.to_uppercase()),
        ];
        signers
            .iter()
            .try_for_each(|(role, line)| write!(out, "<p class=\"firma_{role}\">{line}</p>"))?;
    }
    write!(out, "</texto></documento>")
}

fn shop(out: &mut dyn Write, number: u64, _: &mut StdRng) -> io::Result<()> {
    writeln!(out, "{number},{}", SYLLABLES[number as usize % SYLLABLES.len()])
}

fn sale(out: &mut dyn Write, _: u64, random: &mut StdRng) -> io::Result<()> {
    let [day, shop, units, cents] = [365, SHOPS, 50, 10_000].map(|end| random.random_range(0..end));
    writeln!(out, "{day},{shop},{},{units},{}.{:02}", word(random), cents / 100, cents % 100)
}

pub(super) fn spot(random: &mut StdRng) -> [f64; 2] {
    [360_000..440_000, -90_000..30_000].map(|range| f64::from(random.random_range(range)) / 1e4)
}

fn place(out: &mut dyn Write, _: u64, random: &mut StdRng) -> io::Result<()> {
    let [lat, lon] = spot(random);
    writeln!(out, "{},{lat:.4},{lon:.4},{}", word(random), random.random_range(1..20))
}

fn event(out: &mut dyn Write, number: u64, random: &mut StdRng) -> io::Result<()> {
    let event = serde_json::json!({
        "TimeCreated": Timestamp::constant(1_900_000_000, 0) + Span::new().seconds(number as i64),
        "EventID": EVENT_IDS[random.random_range(0..EVENT_IDS.len())],
        "EventRecordID": number + 1,
        "Channel": "Security",
        "Computer": format!("pc{}", number % 40),
        "TargetUserName": word(random),
        "CommandLine": words(8, random),
    });
    writeln!(out, "{event}")
}
