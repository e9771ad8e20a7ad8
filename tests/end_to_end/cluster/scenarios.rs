//! The scenarios of the other modules, each on a group of four and a group of one.

use crate::harness::IS_ON_CLUSTER;

macro_rules! on_a_cluster {
    ($($module:ident::$scenario:ident,)*) => {$(
        #[test]
        fn $scenario() {
            IS_ON_CLUSTER.set(true);
            crate::$module::$scenario();
            IS_ON_CLUSTER.set(false);
        }
    )*};
}

on_a_cluster! {
    questions::search_flags_choose_documents,
    questions::an_answer_has_the_documented_form,
    questions::only_matching_gives_every_match_with_its_groups,
    questions::counts_come_largest_first_or_in_time,
    questions::added_since_finds_only_what_came_later,
    questions::reports_list_what_an_analyst_needs,
    questions::a_long_answer_comes_whole_and_in_order_from_overlapping_segments,
    datasets::a_known_id_replaces_its_document_or_is_unchanged,
    datasets::of_files_with_one_id_the_last_stays_whichever_task_reads_them,
    datasets::daily_additions_are_compacted,
    datasets::files_of_every_kind_are_found_and_come_back_byte_for_byte,
    bad_input::each_bad_file_is_named_and_the_others_are_processed,
    bad_input::an_ingest_of_nothing_readable_makes_no_dataset,
    output::every_format_has_the_same_rows_and_says_when_it_cuts,
    output::a_terminal_gets_highlights_and_bars,
    real_documents::searches_give_the_expected_documents_however_they_run,
    real_documents::reports_give_the_expected_rows_and_export_gives_the_same_bytes,
}
