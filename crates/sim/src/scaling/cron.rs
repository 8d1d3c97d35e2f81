//! AWS's six-field cron expressions: minutes, hours, day of month, month, day of week and year.
//!
//! Guide: "Schedule recurring scaling actions using Application Auto Scaling", and EventBridge's "Cron
//! expressions" for the wildcards.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use jiff::civil::{Date, DateTime, Weekday};

const MONTHS: [&str; 12] =
    ["JAN", "FEB", "MAR", "APR", "MAY", "JUN", "JUL", "AUG", "SEP", "OCT", "NOV", "DEC"];
/// Numbered from 1.
const WEEKDAYS: [&str; 7] = ["SUN", "MON", "TUE", "WED", "THU", "FRI", "SAT"];

type Set = BTreeSet<i16>;

pub struct Cron {
    minutes: Set,
    hours: Set,
    days: Days,
    months: Set,
    years: Set,
}

enum Days {
    OfMonth(Set),
    /// `L`.
    LastOfMonth,
    /// `15W`: the working day that is nearest to that day, in the same month.
    WorkdayNear(i16),
    OfWeek(Set),
    /// `6L`: the month's last Friday.
    Last(i16),
    /// `6#3`: its third.
    Nth(i16, i16),
}

impl Cron {
    pub fn parse(text: &str) -> Option<Self> {
        let text = text.to_ascii_uppercase();
        let [minutes, hours, of_month, months, of_week, years] =
            text.split_whitespace().collect::<Vec<_>>()[..]
        else {
            return None;
        };
        Some(Self {
            minutes: set(minutes, 0..=59, &[])?,
            hours: set(hours, 0..=23, &[])?,
            days: Days::parse(of_month, of_week)?,
            months: set(months, 1..=12, &MONTHS)?,
            years: set(years, 1970..=2199, &[])?,
        })
    }

    /// Every moment that it names, in order, from the start of a day.
    pub fn moments_from(&self, first: Date) -> impl Iterator<Item = DateTime> {
        let dates = std::iter::successors(Some(first), |date| date.tomorrow().ok());
        let dates = dates.take_while(|date| self.years.last().is_some_and(|&last| date.year() <= last));
        let named = dates.filter(|&date| {
            self.years.contains(&date.year())
                && self.months.contains(&date.month().into())
                && self.days.include(date)
        });
        named.flat_map(move |date| {
            let times =
                self.hours.iter().flat_map(|&hour| self.minutes.iter().map(move |&minute| (hour, minute)));
            times.map(move |(hour, minute)| date.at(hour as i8, minute as i8, 0, 0))
        })
    }
}

impl Days {
    /// Exactly one of the two fields is `?`.
    fn parse(of_month: &str, of_week: &str) -> Option<Self> {
        let weekday = |text| value(text, &(1..=7), &WEEKDAYS);
        Some(match (of_month, of_week) {
            ("L", "?") => Self::LastOfMonth,
            (days, "?") => match days.strip_suffix('W') {
                Some(day) => Self::WorkdayNear(value(day, &(1..=31), &[])?),
                None => Self::OfMonth(set(days, 1..=31, &[])?),
            },
            ("?", "L") => Self::OfWeek([7].into()),
            ("?", days) => match (days.split_once('#'), days.strip_suffix('L')) {
                (Some((day, nth)), _) => Self::Nth(weekday(day)?, value(nth, &(1..=5), &[])?),
                (None, Some(day)) => Self::Last(weekday(day)?),
                (None, None) => Self::OfWeek(set(days, 1..=7, &WEEKDAYS)?),
            },
            _ => return None,
        })
    }

    fn include(&self, date: Date) -> bool {
        let (day, last) = (i16::from(date.day()), i16::from(date.days_in_month()));
        let weekday = i16::from(date.weekday().to_sunday_one_offset());
        match *self {
            Self::OfMonth(ref days) => days.contains(&day),
            Self::LastOfMonth => day == last,
            Self::WorkdayNear(wanted) => match date.weekday() {
                Weekday::Saturday | Weekday::Sunday => false,
                _ if wanted > last => false,
                Weekday::Monday => day == wanted || day == wanted + 1 || (wanted == 1 && day == 3),
                Weekday::Friday => day == wanted || day == wanted - 1 || (wanted == last && day == last - 2),
                _ => day == wanted,
            },
            Self::OfWeek(ref days) => days.contains(&weekday),
            Self::Last(wanted) => weekday == wanted && day + 7 > last,
            Self::Nth(wanted, nth) => weekday == wanted && (day + 6) / 7 == nth,
        }
    }
}

fn value(text: &str, range: &RangeInclusive<i16>, names: &[&str]) -> Option<i16> {
    let named = names.iter().zip(1..).find(|(name, _)| **name == text).map(|(_, number)| number);
    named.or(text.parse().ok()).filter(|number| range.contains(number))
}

/// A list of values, ranges and steps. A range may wrap around, as `FRI-MON` does.
fn set(field: &str, range: RangeInclusive<i16>, names: &[&str]) -> Option<Set> {
    let (least, most) = (*range.start(), *range.end());
    let mut set = Set::new();
    for item in field.split(',') {
        let (span, step) = item.split_once('/').map_or((item, None), |(span, step)| (span, Some(step)));
        let (first, last) = match span.split_once('-') {
            _ if span == "*" => (least, most),
            Some((first, last)) => (value(first, &range, names)?, value(last, &range, names)?),
            None => {
                value(span, &range, names).map(|first| (first, if step.is_some() { most } else { first }))?
            }
        };
        let step = step.map_or(Some(1), |step| step.parse().ok().filter(|&step| step > 0))?;
        let size = most - least + 1;
        let offsets = (0..=(last - first).rem_euclid(size)).step_by(step);
        set.extend(offsets.map(|offset| least + (first - least + offset) % size));
    }
    Some(set)
}
