//! The words that have a part of their own in a name. All are folded.

use std::sync::LazyLock;

use rustc_hash::FxHashSet;

/// Common ones in Spain. They only settle doubts, so a name need not have one to be found.
const GIVEN_NAMES: &str = "\
    abel abraham adela adolfo adoracion adrian adriana africa agueda agustin agustina aida aina \
    ainhoa aitor alba albert alberto alejandra alejandro alex alexandra alfonso alfredo alicia \
    almudena alvaro amador amaia amalia amanda amelia amparo ana anabel andrea andres angel \
    angela angeles angelica angustias anna antoni antonia antonio araceli arantxa aranzazu \
    ariadna armando arturo ascension asier asuncion augusto aurelio aurora azucena barbara \
    bartolome beatriz begona belen benito benjamin bernardo berta blanca blas borja bruno camilo \
    candela candelaria caridad carla carles carlos carlota carme carmelo carmen carolina \
    catalina cayetano cecilia celia cesar christian cinta clara claudia claudio concepcion \
    consolacion consuelo covadonga cristian cristina cristobal damian daniel daniela dario david \
    debora diana diego dionisio dolores domingo eduardo elena elias elisa elisabet eloy elsa \
    elvira emilia emilio emma encarnacion enric enrique ernesto esperanza esteban estefania \
    ester esther estrella eugenia eugenio eulalia eusebio eva evaristo fabian fatima faustino \
    federico felipe felisa felix fermin fernanda fernando fidel florencio francesc francisca \
    francisco fuensanta gabriel gabriela gaspar gema gemma gerardo german gines gloria gonzalo \
    gregorio guadalupe guillermo gustavo hector helena hugo humberto ignacio iker ildefonso ines \
    inigo inmaculada irene isaac isabel isidoro isidro ismael israel itziar ivan jacinto jacobo \
    jaime jaume javier jeronimo jesus joan joaquin joaquina jon jordi jorge jose josefa josefina \
    josep juan juana judit judith julia julian julio justo lara laura leandro leire leonardo \
    leonor leopoldo leticia lidia lorena lorenzo loreto lourdes lucas lucia luciano luis luisa \
    luz macarena magdalena maite manuel manuela mar marc marcelino marcelo marcos margarita \
    maria mariana mariano marina mario marta mateo matias matilde mauricio maximo mercedes \
    miguel milagros miquel mireia miren miriam modesto moises monica montserrat natalia \
    natividad nerea nestor nicolas nieves noelia noemi nuria octavio olga oliva omar oriol oscar \
    pablo paloma pascual patricia patricio pau paula paz pedro pere piedad pilar purificacion \
    rafael rafaela ramiro ramon ramona raquel raul rebeca remedios ricardo rita roberto rocio \
    rodolfo rodrigo rogelio rosa rosalia rosario roser ruben ruth salvador samuel sandra \
    santiago sara saul sebastian sergi sergio silvia simon sofia soledad sonia susana tamara \
    tania teodoro teresa tomas trinidad valentin valeria vanesa vanessa veronica vicenta vicente \
    victor victoria violeta virginia xabier xavier yolanda";

/// The words that have a short form.
pub(super) const MARIA: &[u8] = b"maria";
pub(super) const FRANCISCO: &[u8] = b"francisco";

pub(super) fn is_given_name(word: &[u8]) -> bool {
    static NAMES: LazyLock<FxHashSet<&[u8]>> =
        LazyLock::new(|| GIVEN_NAMES.split(' ').map(str::as_bytes).collect());
    NAMES.contains(word)
}

/// A name is found with or without these, as a variant.
pub(super) fn is_particle(word: &[u8]) -> bool {
    matches!(
        word,
        b"de"
            | b"del"
            | b"dels"
            | b"la"
            | b"las"
            | b"los"
            | b"el"
            | b"y"
            | b"e"
            | b"i"
            | b"d"
            | b"l"
            | b"da"
            | b"das"
            | b"do"
            | b"dos"
            | b"di"
            | b"van"
            | b"von"
            | b"der"
            | b"den"
    )
}

pub(super) fn is_honorific(word: &[u8]) -> bool {
    matches!(
        word,
        b"don"
            | b"dona"
            | b"d"
            | b"dna"
            | b"sr"
            | b"sra"
            | b"srta"
            | b"senor"
            | b"senora"
            | b"dr"
            | b"dra"
            | b"doctor"
            | b"doctora"
            | b"prof"
            | b"excmo"
            | b"excma"
            | b"ilmo"
            | b"ilma"
            | b"mr"
            | b"mrs"
            | b"ms"
    )
}
