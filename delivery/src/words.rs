//! What messages say, in English and in Spanish.

use crisol_follow::steps::Trouble;
use crisol_follow::{Language, MatchKind};
use crisol_messages::{DatasetName, Period};
use jiff::civil::Date;

const NAMED_PERIODS_MAX: usize = 5;

#[derive(Clone, Copy)]
pub struct Words(pub Language);

impl Words {
    fn pick<T>(self, english: T, spanish: T) -> T {
        if self.0 == Language::Es { spanish } else { english }
    }

    pub fn code(self) -> &'static str {
        self.pick("en", "es")
    }

    pub(crate) fn date(self, date: Date) -> String {
        date.strftime(self.pick("%-d %b %Y", "%d/%m/%Y")).to_string()
    }

    pub(crate) fn new_matches(self, count: u64, kind: MatchKind) -> String {
        let noun = match (kind == MatchKind::Alerts, count == 1) {
            (false, true) => self.pick("new match", "coincidencia nueva"),
            (false, false) => self.pick("new matches", "coincidencias nuevas"),
            (true, true) => self.pick("new alert", "alerta nueva"),
            (true, false) => self.pick("new alerts", "alertas nuevas"),
        };
        format!("{count} {noun}")
    }

    pub(crate) fn in_searches(self, news: &str, searches: usize) -> String {
        self.pick(format!("{searches} searches: {news}"), format!("{searches} búsquedas: {news}"))
    }

    pub fn may_be_missing(self) -> &'static str {
        self.pick("matches may be missing", "pueden faltar coincidencias")
    }

    pub(crate) fn is_healed(self) -> &'static str {
        self.pick("up to date again", "de nuevo al día")
    }

    /// It leaves out the causes, which can name the server's paths.
    pub fn trouble(self, trouble: &Trouble, dataset: &DatasetName) -> String {
        let mut sentences = vec![self.pick(
            format!("Matches in {dataset} may be missing."),
            format!("Pueden faltar coincidencias de {dataset}."),
        )];
        let unchecked =
            self.pick("The search could not be run.", "No se ha podido hacer la búsqueda.");
        let uncrawled = self
            .pick("The crawl of the gazette has failed.", "Ha fallado la descarga del boletín.");
        sentences.extend(trouble.check_failure.as_ref().map(|_| unchecked.to_owned()));
        sentences.extend(trouble.crawl_failure.as_ref().map(|_| uncrawled.to_owned()));
        if !trouble.days.is_empty() {
            let lacking = self.pick("These days are incomplete", "Estos días están incompletos");
            sentences.push(format!("{lacking}: {}.", self.periods(&trouble.days)));
        }
        sentences.join(" ")
    }

    pub(crate) fn will_be_told(self) -> &'static str {
        self.pick("You will be told when this is mended.", "Le avisaremos cuando se resuelva.")
    }

    fn periods(self, periods: &[Period]) -> String {
        let written = |&Period { first, last }: &Period| match first == last {
            true => self.date(first),
            false => format!("{} – {}", self.date(first), self.date(last)),
        };
        let more = (periods.len() > NAMED_PERIODS_MAX).then(|| "…".to_owned());
        Vec::from_iter(periods.iter().take(NAMED_PERIODS_MAX).map(written).chain(more)).join(", ")
    }

    pub(crate) fn healed(self, dataset: &DatasetName) -> String {
        self.pick(
            format!("{dataset} is up to date again, and its recent days have been searched."),
            format!("{dataset} vuelve a estar al día, y ya se ha buscado en sus últimos días."),
        )
    }

    pub(crate) fn waiting(self, count: u64) -> String {
        self.pick(
            format!("Matches that wait for your next digest: {count}."),
            format!("Coincidencias que esperan a su próximo resumen: {count}."),
        )
    }

    pub(crate) fn page(self, page: i64) -> String {
        format!("{} {page}", self.pick("page", "página"))
    }

    pub(crate) fn corrected(self) -> &'static str {
        self.pick("corrected since you were told", "corregido desde el último aviso")
    }

    pub(crate) fn not_listed(self, count: u64) -> String {
        self.pick(
            format!("{count} more not listed here."),
            format!("{count} más sin mostrar aquí."),
        )
    }

    pub(crate) fn see_all(self) -> &'static str {
        self.pick("See them all", "Ver todas")
    }

    pub(crate) fn unsubscribe(self) -> &'static str {
        self.pick("Unsubscribe from this search", "Darse de baja de esta búsqueda")
    }

    pub(crate) fn unsubscribe_by_reply(self) -> &'static str {
        self.pick(
            "To unsubscribe, reply to this message, or run:",
            "Para darse de baja, responda a este mensaje, o ejecute:",
        )
    }

    pub(crate) fn variant(self) -> &'static str {
        self.pick("variant", "variante")
    }

    pub(crate) fn test(self) -> &'static str {
        self.pick("Test", "Prueba")
    }

    /// A title, and a context in three parts.
    pub(crate) fn sample(self) -> (&'static str, [&'static str; 3]) {
        self.pick(
            (
                "A sample, to test this channel",
                ["Each real ", "match", " comes with the words around it."],
            ),
            (
                "Una muestra, para probar este canal",
                ["Cada ", "coincidencia", " real llega con su contexto."],
            ),
        )
    }
}
