//! A crontab line's times in a time zone.

use chrono::{DateTime, NaiveDateTime, TimeDelta, TimeZone, Timelike, Utc};
use chrono_tz::{TZ_VARIANTS, Tz};
use croner::parser::{CronParser, Year};

use crate::error::{Error, Result};
use crate::text::{nearest, title};

const MAX_PATTERN_BYTES: usize = 500;
/// A whole day has been skipped, in Samoa.
const LONGEST_GAP_MINUTES: i64 = 25 * 60;

#[derive(Debug, Clone)]
pub struct Cron {
    pattern: croner::Cron,
    pub zone: Tz,
}

impl Cron {
    /// Without a zone, it is the machine's.
    pub fn parse(pattern: &str, zone: Option<&str>) -> Result<Self> {
        let invalid = |why: &dyn std::fmt::Display| {
            Error::usage(format!("the cron pattern {:?} is not valid: {why}", title(pattern, 80)))
                .hint(r#"write minute, hour, day of month, month and weekday, as in "15 3 * * 1-5""#)
        };
        if pattern.len() > MAX_PATTERN_BYTES || !pattern.is_ascii() {
            return Err(invalid(&"it is too long, or not ASCII"));
        }
        let pattern = if pattern.trim().eq_ignore_ascii_case("@midnight") { "@daily" } else { pattern };
        // In crontab, either day field may match unless one of them begins with a star.
        let both_days = pattern.split_whitespace().rev().step_by(2).take(2).any(|field| field.starts_with('*'));
        let parser = CronParser::builder().year(Year::Disallowed).dom_and_dow(both_days).build();
        let cron = Self { pattern: parser.parse(pattern).map_err(|cause| invalid(&cause))?, zone: parse_zone(zone)? };
        cron.after(Utc::now()).ok_or_else(|| invalid(&"it names no day that exists")).map(|_| cron)
    }

    /// A local time that a clock change skips comes when the gap ends, and one that it repeats comes only once.
    pub fn after(&self, time: DateTime<Utc>) -> Option<DateTime<Utc>> {
        let next =
            |local: &NaiveDateTime| Some(self.pattern.find_next_occurrence(&local.and_utc(), false).ok()?.naive_utc());
        let start = time.with_timezone(&self.zone).naive_local().with_nanosecond(0)?;
        std::iter::successors(next(&start), next).map_while(|local| self.instant_of(local)).find(|slot| *slot > time)
    }

    fn instant_of(&self, local: NaiveDateTime) -> Option<DateTime<Utc>> {
        let later = (1..=LONGEST_GAP_MINUTES)
            .map_while(|minutes| local.with_second(0)?.checked_add_signed(TimeDelta::minutes(minutes)));
        std::iter::once(local)
            .chain(later)
            .find_map(|local| Some(self.zone.from_local_datetime(&local).earliest()?.to_utc()))
    }
}

fn parse_zone(name: Option<&str>) -> Result<Tz> {
    let find = |name: &str| {
        TZ_VARIANTS.iter().copied().find(|zone| zone.name().eq_ignore_ascii_case(name.trim_start_matches(':')))
    };
    let Some(name) = name else {
        let local = std::env::var("TZ").into_iter().chain(iana_time_zone::get_timezone()).find_map(|name| find(&name));
        return Ok(local.unwrap_or(Tz::UTC));
    };
    find(name.trim()).ok_or_else(|| {
        let meant = nearest(&title(name, 80), TZ_VARIANTS.iter().map(|zone| zone.name())).unwrap_or_default();
        Error::usage(format!("there is no time zone {:?}", title(name, 80))).hint(format!("the nearest is {meant}"))
    })
}
