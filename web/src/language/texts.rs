//! The console's own words. Each `{}` is filled by [`super::fill`].

macro_rules! texts {
    ($($name:ident $english:literal $spanish:literal)*) => {
        pub(crate) struct Texts { $(pub(crate) $name: &'static str,)* }

        pub(super) static ENGLISH: Texts = Texts { $($name: $english,)* };
        pub(super) static SPANISH: Texts = Texts { $($name: $spanish,)* };

        #[test]
        fn both_languages_take_the_same_values() {
            $(assert_eq!($english.matches("{}").count(), $spanish.matches("{}").count(), "{}", $english);)*
        }
    };
}

texts! {
    code "en" "es"
    other_code "es" "en"
    other_language "Español" "English"
    skip "Skip to the content" "Saltar al contenido"
    site_menu "Site" "Sitio"
    dataset_menu "This dataset" "Este conjunto"
    datasets "Datasets" "Datos"
    jobs "Jobs" "Trabajos"
    add_data "Add data" "Añadir datos"
    log_in "Log in" "Entrar"
    log_out "Log out" "Salir"
    search "Search" "Buscar"
    reports "Reports" "Informes"
    screen "Screen a list" "Cotejar una lista"
    rows "Rows" "Filas"
    map "Points" "Puntos"
    home_lead
        "Choose a dataset to search and read."
        "Elija un conjunto de datos para buscar y leer."
    no_datasets "Nothing is stored yet" "Todavía no hay datos"
    no_datasets_reader
        "An administrator has to add some documents first."
        "Antes, un administrador tiene que añadir documentos."
    no_datasets_admin
        "Add some documents in one of these ways, and then search them."
        "Añada documentos de una de estas formas, y después podrá buscar en ellos."
    under_way "Under way" "En curso"
    from_to "{} to {}" "{} a {}"
    crawl "Download the gazette" "Descargar el boletín"
    crawl_help
        "A year, a month, a day or a range: 2024, 2024-03, 2024-03-14 or 2024-01..2024-03. A day takes about two minutes."
        "Un año, un mes, un día o un intervalo: 2024, 2024-03, 2024-03-14 o 2024-01..2024-03. Un día tarda unos dos minutos."
    period "Period" "Periodo"
    dataset_name "Name of the dataset" "Nombre del conjunto"
    dataset_name_help
        "Lowercase letters, digits and underscores."
        "Minúsculas, cifras y guiones bajos."
    start_crawl "Download" "Descargar"
    upload "Upload files" "Subir archivos"
    upload_help
        "The gazette's XML, text files, tables or event logs."
        "XML del boletín, archivos de texto, tablas o registros de eventos."
    files "Files" "Archivos"
    encoding "Encoding of text and CSV files" "Codificación de los archivos de texto y CSV"
    windows_encoding "Windows-1252 (Excel's plain CSV)" "Windows-1252 (CSV normal de Excel)"
    start_upload "Upload" "Subir"
    examples "Try the examples" "Probar los ejemplos"
    examples_help
        "Eight invented documents, to see how everything works."
        "Ocho documentos inventados, para ver cómo funciona todo."
    load_examples "Load the examples" "Cargar los ejemplos"
    adding_to "Adding to {}" "Añadiendo a {}"
    added_to "Added to {}" "Añadido a {}"
    stopped "Stopped adding to {}" "Se ha dejado de añadir a {}"
    progress "Progress" "Progreso"
    fetched "Documents fetched so far: {}" "Documentos descargados hasta ahora: {}"
    goes_on
        "It goes on if you close this page. If you cancel it, what is already stored stays."
        "Continúa aunque cierre esta página. Si lo cancela, lo ya guardado se conserva."
    cancel "Cancel" "Cancelar"
    changes
        "Added: {}. Replaced: {}. Unchanged: {}. Not read: {}."
        "Añadidos: {}. Sustituidos: {}. Sin cambios: {}. No leídos: {}."
    open "Open {}" "Abrir {}"
    not_read "Files that could not be read" "Archivos que no se han podido leer"
    query "Words to find" "Palabras que buscar"
    query_example "Words, or a \"name in quotes\"" "Palabras, o un «nombre entre comillas»"
    from "From" "Desde"
    to "To" "Hasta"
    exact "Match capitals and accents" "Distinguir mayúsculas y tildes"
    regex "Regular expression" "Expresión regular"
    how_to_search "How to search" "Cómo buscar"
    help_both
        "both words, anywhere in the document"
        "las dos palabras, en cualquier parte del documento"
    help_phrase "those words in that order" "esas palabras en ese orden"
    help_prefix "a word that starts so" "una palabra que empieza así"
    help_either "either word" "cualquiera de las dos"
    help_without "without the second word" "sin la segunda palabra"
    help_title "in the title only" "solo en el título"
    one_result "1 document" "1 documento"
    results "{} documents" "{} documentos"
    no_results "No documents found" "No se ha encontrado ningún documento"
    order "Order" "Orden"
    newest "Newest" "Recientes"
    oldest "Oldest" "Antiguos"
    relevance "Relevance" "Relevancia"
    narrow "Narrow the results" "Acotar los resultados"
    more "More" "Más"
    none "(none)" "(ninguno)"
    remove_filter "Remove the filter {}" "Quitar el filtro {}"
    hits_by_month "Documents by month" "Documentos por mes"
    hits_by_year "Documents by year" "Documentos por año"
    pages "Pages" "Páginas"
    first_page "First page" "Primera página"
    previous_page "Previous" "Anterior"
    next_page "Next" "Siguiente"
    showing "{}–{} of {}" "{}–{} de {}"
    download "Download all" "Descargar todo"
    coverage "Coverage" "Cobertura"
    searched_period
        "Searched {}, published from {} to {}."
        "Se ha buscado en {}, con fecha entre el {} y el {}."
    searched_undated "Searched {}." "Se ha buscado en {}."
    outside_period
        "This dataset runs from {} to {}, so it has nothing for the rest of your period."
        "Este conjunto va del {} al {}, así que no tiene nada del resto de su periodo."
    nothing_missing "No day is missing." "No falta ningún día."
    not_vouched
        "The documents were uploaded, not downloaded day by day, so only gaps of a month or more can be seen."
        "Los documentos se subieron, y no se descargaron día a día, así que solo se ven los huecos de un mes o más."
    missing_days
        "Days that are missing or incomplete: {}"
        "Días que faltan o están incompletos: {}"
    and_more "and {} more" "y {} más"
    try_instead "Try:" "Pruebe:"
    hint_words_apart
        "Results that have these words together: {}."
        "Resultados con estas palabras seguidas: {}."
    hint_word_absent "No document has “{}”." "Ningún documento contiene «{}»."
    hint_leave_out "There are results without “{}”." "Hay resultados sin «{}»."
    hint_images
        "Documents that are partly images, whose words cannot be found: {}."
        "Documentos que son en parte imágenes, cuyas palabras no se pueden buscar: {}."
    hint_or
        "“{}” was taken as a word. For either of two words, write OR."
        "«{}» se ha tomado como una palabra. Para una u otra, escriba OR."
    warning "The answer may lack something." "Puede que a la respuesta le falte algo."
    published "Published" "Publicación"
    official_page "Official page" "Página oficial"
    about_document "About this document" "Sobre este documento"
    contents "Contents" "Índice"
    citation "Citation" "Cita"
    copy "Copy" "Copiar"
    copied "Copied" "Copiado"
    issue_number "no." "núm."
    page_numbers "pp." "págs."
    last_updated "Last updated by the publisher: {}" "Última actualización del editor: {}"
    matches "Matches" "Coincidencias"
    one_match "1 match" "1 coincidencia"
    many_matches "{} matches" "{} coincidencias"
    first_match "Go to the first" "Ir a la primera"
    back_to_results "Back to the results" "Volver a los resultados"
    earlier_acts "Earlier acts that it changes or cites" "Normas anteriores que modifica o cita"
    later_acts "Later acts that change or cite it" "Normas posteriores que lo modifican o citan"
    in_part "in part" "en parte"
    image "Image on the publisher's site" "Imagen en el sitio del editor"
    table "Table" "Tabla"
    no_text
        "This document has no text beyond its title. Read its PDF."
        "Este documento no tiene más texto que su título. Consulte su PDF."
    withheld
        "The publisher withholds this document from search engines. Do not publish it."
        "El editor oculta este documento a los buscadores. No lo publique."
    count_by "Chart by" "Gráfico por"
    filter_column "Column" "Columna"
    filter_value "Is exactly" "Es igual a"
    changed_act "Only what changed this act" "Solo lo que ha modificado esta norma"
    apply "Apply" "Aplicar"
    one_row "1 row" "1 fila"
    many_rows "{} rows" "{} filas"
    no_rows "No rows" "Ninguna fila"
    first_rows
        "The first {} are shown. A download has them all."
        "Se muestran las primeras {}. La descarga las incluye todas."
    largest_of "{}: the first {} of {}" "{}: {} de {}, de mayor a menor"
    chart_of "{} by {}" "{} por {}"
    doubtful_note
        "Amounts with a doubt, such as a price for each unit, are in the sums."
        "Las sumas incluyen los importes dudosos, como los precios unitarios."
    screen_lead
        "Find which people or companies of a list appear. Different people can have the same name, so read every result."
        "Compruebe qué personas o empresas de una lista aparecen. Varias personas pueden llamarse igual, así que lea cada resultado."
    names "Names, one to a line" "Nombres, uno por línea"
    or_file "Or a file: text, CSV or a workbook" "O un archivo: texto, CSV o Excel"
    name_column
        "The file's column of names, if it is not clear"
        "Columna de nombres del archivo, si no está clara"
    start_screen "Screen" "Cotejar"
    names_found "Names found: {} of {}" "Nombres encontrados: {} de {}"
    found "Found" "Encontrados"
    only_exact "Exact only" "Solo exactos"
    not_found "Not found" "No encontrados"
    another_list "Screen another list" "Cotejar otra lista"
    sql_query "Query" "Consulta"
    run "Run" "Ejecutar"
    schema "Tables and columns" "Tablas y columnas"
    functions "Table functions" "Funciones de tabla"
    pattern "Text to find" "Texto que buscar"
    event "Event" "Evento"
    latitude "Latitude" "Latitud"
    longitude "Longitude" "Longitud"
    nearest "How many of the nearest" "Cuántos de los más cercanos"
    radius "Or all within, in km" "O todos a menos de, en km"
    plot "Plot of {} points, with north at the top" "Gráfico de {} puntos, con el norte arriba"
    nodes "Nodes" "Nodos"
    no_cluster
        "Crisol is running on this machine alone, with no cluster."
        "Crisol funciona solo en esta máquina, sin clúster."
    running_jobs "Running jobs" "Trabajos en curso"
    no_jobs "No job is running." "No hay ningún trabajo en curso."
    ended_jobs "The console's latest jobs" "Últimos trabajos de la consola"
    efficiency_help
        "Efficiency is the items covered for each core and second. Inefficiency is the share of the cores' time that was not spent on tasks."
        "La eficiencia son los elementos procesados por núcleo y segundo. La ineficiencia es la parte del tiempo de los núcleos que no se dedicó a tareas."
    user_name "Name" "Nombre"
    password "Password" "Contraseña"
    wrong_password
        "The name or the password is wrong."
        "El nombre o la contraseña no son correctos."
    session_ended
        "Your session has ended. Log in again."
        "Su sesión ha terminado. Vuelva a entrar."
    link_expired
        "This link has expired. A new one is made each time that the console starts."
        "Este enlace ha caducado. Cada vez que arranca la consola se crea uno nuevo."
    use_link
        "Open the link that “crisol serve” printed when it started, or paste its secret here."
        "Abra el enlace que mostró «crisol serve» al arrancar, o pegue aquí su clave."
    secret "Secret" "Clave"
    go_home "Go to the datasets" "Ir a los conjuntos de datos"
    details "Details" "Detalles"
    no_page "There is no such page" "Esta página no existe"
    no_page_help
        "Check the address, or start from the list of datasets."
        "Compruebe la dirección, o empiece por la lista de conjuntos de datos."
    no_dataset "There is no such dataset" "Este conjunto de datos no existe"
    no_document "This document is not stored here" "Este documento no está guardado aquí"
    no_document_help
        "Check its id. It may be from a period that has not been downloaded."
        "Compruebe su identificador. Puede ser de un periodo que no se ha descargado."
    expired "This link has expired" "Este enlace ha caducado"
    expired_help
        "The console keeps lists and progress only for a while. Start again."
        "La consola solo guarda las listas y el progreso durante un tiempo. Empiece de nuevo."
    denied "You cannot do this" "No tiene permiso para esto"
    denied_help
        "Log in, or ask an administrator."
        "Inicie sesión, o pídaselo a un administrador."
    other_site "This request came from another site" "Esta petición viene de otro sitio"
    other_site_help
        "Open the console at the address that it printed when it started."
        "Abra la consola en la dirección que mostró al arrancar."
    busy "Too many requests" "Demasiadas peticiones"
    busy_help "Wait a minute, and try again." "Espere un minuto y vuelva a intentarlo."
    too_large "This is over a limit" "Esto supera un límite"
    too_large_help
        "Ask about a shorter period, or send less at a time."
        "Pregunte por un periodo más corto, o envíe menos cada vez."
    too_slow "The question took too long" "La consulta ha tardado demasiado"
    cancelled "It was cancelled" "Se ha cancelado"
    cancelled_help "You can start it again." "Puede volver a empezar."
    unavailable "Crisol cannot answer now" "Crisol no puede responder ahora"
    unavailable_help
        "The cluster may be down. Try again in a moment and, if it goes on, tell an administrator."
        "Puede que el clúster esté parado. Inténtelo de nuevo en un momento y, si sigue igual, avise a un administrador."
    bad_request
        "This cannot be answered as it is written"
        "No se puede responder tal como está escrito"
    bad_request_help
        "Correct it as the details say, and try again."
        "Corríjalo según los detalles y vuelva a intentarlo."
}
