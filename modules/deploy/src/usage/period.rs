//! The days that a report covers, in UTC.

use std::ops::Range;

use anyhow::{Context, Result, ensure};
use chrono::{Datelike, Days, Months, NaiveDate};

/// `start` and `end` are each a year, a quarter, a month or a day, and both belong to the period.
pub fn of(start: Option<&str>, end: Option<&str>, today: NaiveDate) -> Result<Range<NaiveDate>> {
    let read = |variable: &str, text: &str| {
        days_of(text.trim()).with_context(|| {
            format!(
                "{variable}: {text} is no date; write it as 2027, 2027-Q1, 2027-01 or 2027-01-31"
            )
        })
    };
    let first = start.map(|it| read("usage_start", it)).transpose()?;
    let last = end.map(|it| read("usage_end", it)).transpose()?;
    let tomorrow = today + Days::new(1);
    let days = match (first, last) {
        (Some(first), Some(last)) => first.start..last.end,
        (Some(only), None) | (None, Some(only)) => only,
        (None, None) => tomorrow - Days::new(30)..tomorrow,
    };
    let days = days.start..days.end.min(tomorrow);
    ensure!(
        !days.is_empty(),
        "usage_start: {} is after usage_end, or in the future; give an earlier one",
        days.start
    );
    Ok(days)
}

fn days_of(text: &str) -> Option<Range<NaiveDate>> {
    let parts = Vec::from_iter(text.split('-'));
    let year = parts[0]
        .parse()
        .ok()
        .filter(|it| (1970..=9999).contains(it))?;
    let months = |first: u32, count| {
        NaiveDate::from_ymd_opt(year, first, 1).map(|it| it..it + Months::new(count))
    };
    match parts[1..] {
        [] => months(1, 12),
        [part] => match part.strip_prefix(['Q', 'q']) {
            Some(quarter) => months(
                (3 * u32::from(quarter.parse::<u8>().ok()?)).checked_sub(2)?,
                3,
            ),
            None => months(part.parse().ok()?, 1),
        },
        [month, day] => months(month.parse().ok()?, 1)?
            .start
            .with_day(day.parse().ok()?)
            .map(|it| it..it + Days::new(1)),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_period_has_all_of_both_its_ends_up_to_today() {
        let days = |start, end| {
            of(start, end, "2027-05-10".parse().unwrap())
                .map(|it| format!("{} {}", it.start, it.end))
                .ok()
        };
        assert_eq!(days(None, None).unwrap(), "2027-04-11 2027-05-11");
        assert_eq!(
            days(Some("2026-Q4"), None).unwrap(),
            "2026-10-01 2027-01-01"
        );
        assert_eq!(
            days(Some("2026"), Some("2027-02")).unwrap(),
            "2026-01-01 2027-03-01"
        );
        assert_eq!(
            days(Some("2027-05-01"), Some("2027")).unwrap(),
            "2027-05-01 2027-05-11"
        );
        for bad in ["2027-02-30", "2027-Q5", "2027-Q0", "May", "2028", ""] {
            assert_eq!(days(Some(bad), None), None, "{bad}");
        }
    }
}
