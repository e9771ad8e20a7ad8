//! The days on which no issue appears: weekends, and the holidays of 5 U.S.C. 6103.

use jiff::civil::{Date, Weekday};

pub(super) fn is_working_day(date: Date) -> bool {
    let is_fixed_holiday = |day: Date| match (day.month(), day.day()) {
        (1, 1) | (7, 4) | (11, 11) | (12, 25) => true,
        (6, 19) => day.year() >= 2021,
        _ => false,
    };
    let week = (date.day() - 1) / 7 + 1;
    // A holiday at a weekend is kept on the nearest weekday.
    let is_holiday = match date.weekday() {
        Weekday::Saturday | Weekday::Sunday => true,
        Weekday::Friday => date.tomorrow().is_ok_and(is_fixed_holiday),
        Weekday::Thursday => (date.month(), week) == (11, 4),
        Weekday::Monday => {
            date.yesterday().is_ok_and(is_fixed_holiday)
                || matches!((date.month(), week), (1 | 2, 3) | (9, 1) | (10, 2))
                || (date.month() == 5 && date.day() > 24)
        }
        _ => false,
    };
    !is_holiday && !is_fixed_holiday(date)
}

#[test]
fn the_holidays_of_2021_are_those_that_the_government_kept() {
    let days = "2021".parse::<crisol_messages::Period>().unwrap().days();
    let off = days.filter(|day| !is_working_day(*day) && day.weekday().to_monday_one_offset() < 6);
    assert_eq!(
        Vec::from_iter(off.map(|day| day.strftime("%m-%d").to_string())).join(" "),
        "01-01 01-18 02-15 05-31 06-18 07-05 09-06 10-11 11-11 11-25 12-24 12-31"
    );
}
