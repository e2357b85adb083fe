//! Reads the times that logs and kubectl print. Each function returns the rest of the text too.

use super::bytes::{leading_digits, word};
use crate::model::Stamp;

type Parsed<'a, T> = Option<(T, &'a str)>;

fn digits(text: &str, count: usize) -> Parsed<'_, u32> {
    let mut value = 0;
    for byte in text.as_bytes().get(..count)? {
        value = value * 10 + char::from(*byte).to_digit(10)?;
    }
    Some((value, text.get(count..)?))
}

fn pair(tens: u8, ones: u8) -> Option<u32> {
    let (tens, ones) = (tens.wrapping_sub(b'0'), ones.wrapping_sub(b'0'));
    (tens < 10 && ones < 10).then(|| u32::from(tens * 10 + ones))
}

fn day_of_month(text: &str) -> Parsed<'_, u32> {
    digits(text, 2).or_else(|| digits(text, 1))
}

/// `10:00:00` with any fraction, as seconds since midnight.
pub(super) fn time_of_day(text: &str) -> Parsed<'_, u32> {
    let &[h0, h1, b':', m0, m1, b':', s0, s1] = text.as_bytes().first_chunk()? else { return None };
    let (hour, minute, second, mut rest) = (pair(h0, h1)?, pair(m0, m1)?, pair(s0, s1)?, text.get(8..)?);
    if let [b'.' | b',', b'0'..=b'9', more @ ..] = rest.as_bytes() {
        rest = rest.get(2 + leading_digits(more)..)?;
    }
    (hour < 24 && minute < 60 && second <= 60).then_some((hour * 3600 + minute * 60 + second, rest))
}

/// `Z`, `+01:00`, ` +0100` or ` UTC`, as seconds east.
fn zone(text: &str) -> (Option<i32>, &str) {
    if let Some(rest) = text.strip_prefix('Z') {
        return (Some(0), rest);
    }
    let numeric = || {
        let signed = text.strip_prefix(' ').unwrap_or(text);
        let (hours, rest) = digits(signed.strip_prefix(['+', '-'])?, 2)?;
        let (minutes, rest) = digits(rest.strip_prefix(':').unwrap_or(rest), 2)?;
        let east = i32::try_from(hours * 3600 + minutes * 60).ok().filter(|_| hours <= 14)?;
        Some((Some(if signed.starts_with('-') { -east } else { east }), rest))
    };
    let named = || [" UTC", " GMT"].iter().find_map(|name| text.strip_prefix(name)).map(|rest| (Some(0), rest));
    numeric().or_else(named).unwrap_or((None, text))
}

/// `2025-03-01T10:00:00.1Z`, also with a space for the `T`, slashes in the date, or no zone.
pub(crate) fn iso(text: &str) -> Parsed<'_, Stamp> {
    let &[y0, y1, y2, y3, b'-' | b'/', m0, m1, b'-' | b'/', d0, d1, b'T' | b' '] = text.as_bytes().first_chunk()?
    else {
        return None;
    };
    let (year, month, day) = (pair(y0, y1)? * 100 + pair(y2, y3)?, pair(m0, m1)?, pair(d0, d1)?);
    let (clock, rest) = time_of_day(text.get(11..)?)?;
    let (offset, rest) = zone(rest);
    Some((Stamp::civil(Some(year.try_into().ok()?), month, day, clock, offset)?, rest))
}

/// klog's `0301 10:00:00.123456`, and stern's `03-01 10:00:00`.
pub(crate) fn month_day(text: &str) -> Parsed<'_, Stamp> {
    let (month, rest) = digits(text, 2)?;
    let (day, rest) = digits(rest.strip_prefix('-').unwrap_or(rest), 2)?;
    let (clock, rest) = time_of_day(rest.strip_prefix(' ')?)?;
    Some((Stamp::civil(None, month, day, clock, None)?, rest))
}

/// How month names start in the locales that journalctl is most often run in.
const MONTHS: [&[&str]; 12] = [
    &["jan", "ene", "gen", "sty", "янв", "oca", "一月"],
    &["feb", "fév", "fev", "lut", "фев", "şub", "二月"],
    &["mar", "mär", "mrz", "mrt", "мар", "三月"],
    &["apr", "avr", "abr", "kwi", "апр", "nis", "四月"],
    &["may", "mai", "mag", "mei", "maj", "мая", "май", "五月"],
    &["jun", "juin", "giu", "cze", "июн", "haz", "六月"],
    &["jul", "juil", "lug", "lip", "июл", "tem", "七月"],
    &["aug", "aoû", "ago", "sie", "авг", "ağu", "八月"],
    &["sep", "set", "wrz", "сен", "eyl", "九月"],
    &["oct", "okt", "ott", "out", "paź", "окт", "eki", "十月"],
    &["nov", "lis", "ноя", "kas", "十一月"],
    &["dec", "dez", "déc", "dic", "gru", "дек", "ara", "十二月"],
];

fn month(word: &str) -> Option<u32> {
    let english = b"JanFebMarAprMayJunJulAugSepOctNovDec".as_chunks::<3>().0;
    if let Some((number, _)) = (1..).zip(english).find(|(_, name)| word.as_bytes() == **name) {
        return Some(number);
    }
    if let Some(number) = word.strip_suffix(['月', '월']).and_then(|number| number.parse().ok()) {
        return Some(number);
    }
    let starts_with = |name: &&str| {
        let mut letters = word.chars().flat_map(char::to_lowercase);
        name.chars().all(|letter| letters.next() == Some(letter))
    };
    (1..).zip(MONTHS).find(|(_, names)| names.iter().any(starts_with)).map(|(number, _)| number)
}

/// syslog's `Mar  1 10:00:00`, in any common locale.
pub(crate) fn syslog(text: &str) -> Parsed<'_, Stamp> {
    let (name, rest) = text.split_at_checked(text.bytes().take(13).position(|byte| byte == b' ')?)?;
    let (day, rest) = day_of_month(rest.trim_start_matches(' '))?;
    let (clock, rest) = time_of_day(rest.strip_prefix(' ')?)?;
    Some((Stamp::civil(None, month(name)?, day, clock, None)?, rest))
}

fn year(text: &str) -> Parsed<'_, i32> {
    let (year, rest) = digits(text.strip_prefix(' ')?, 4)?;
    Some((year.try_into().ok()?, rest))
}

/// `Sat Mar  1 10:00:00 2025`, from dmesg and Helm.
pub(crate) fn ctime(text: &str) -> Parsed<'_, Stamp> {
    let (name, rest) = text.get(4..)?.split_at_checked(3)?;
    let (day, rest) = day_of_month(rest.trim_start_matches(' '))?;
    let (clock, rest) = time_of_day(rest.strip_prefix(' ')?)?;
    let (year, rest) = year(rest)?;
    Some((Stamp::civil(Some(year), month(name)?, day, clock, None)?, rest))
}

/// `Sat, 01 Mar 2025 10:00:00 +0100` from `kubectl describe`; Redis leaves out the weekday.
pub(crate) fn rfc2822(text: &str) -> Parsed<'_, Stamp> {
    let text = text.get(3..).and_then(|rest| rest.strip_prefix(", ")).unwrap_or(text);
    let (day, rest) = day_of_month(text)?;
    let (name, rest) = rest.strip_prefix(' ')?.split_at_checked(3)?;
    let (year, rest) = year(rest)?;
    let (clock, rest) = time_of_day(rest.strip_prefix(' ')?)?;
    let (offset, rest) = zone(rest);
    Some((Stamp::civil(Some(year), month(name)?, day, clock, offset)?, rest))
}

/// `01/Mar/2025:10:00:00 +0100`, from access logs. Python's servers put a space before the hour.
pub(crate) fn common_log(text: &str) -> Parsed<'_, Stamp> {
    let (day, rest) = digits(text, 2)?;
    let (name, rest) = rest.strip_prefix('/')?.split_at_checked(3)?;
    let (year, rest) = digits(rest.strip_prefix('/')?, 4)?;
    let (clock, rest) = time_of_day(rest.strip_prefix([':', ' '])?)?;
    let (offset, rest) = zone(rest);
    Some((Stamp::civil(Some(year.try_into().ok()?), month(name)?, day, clock, offset)?, rest))
}

/// `Sat 2025-03-01 10:00:00 CET`, from `journalctl -o short-full`. An ambiguous zone, such as CST or IST, is unknown.
pub(crate) fn journal_full(text: &str) -> Parsed<'_, Stamp> {
    const HOURS_EAST: [(&[&str], i64); 10] = [
        (&["PST"], -8),
        (&["PDT", "MST"], -7),
        (&["MDT"], -6),
        (&["EST"], -5),
        (&["EDT"], -4),
        (&["WET"], 0),
        (&["CET", "BST", "WEST"], 1),
        (&["CEST", "EET"], 2),
        (&["EEST", "MSK"], 3),
        (&["JST", "KST"], 9),
    ];
    let &[b'A'..=b'Z', b'a'..=b'z', b'a'..=b'z', b' '] = text.as_bytes().first_chunk()? else { return None };
    let (time, rest) = iso(text.get(4..)?)?;
    if time.has_zone {
        return Some((time, rest));
    }
    let (name, rest) = word(rest);
    let named = HOURS_EAST.iter().find(|(names, _)| names.contains(&name)).map(|(_, hours)| *hours);
    // A zone without an abbreviation is printed as `+03`.
    match named.or_else(|| name.parse::<i8>().ok().map(i64::from)) {
        Some(hours) => Some((Stamp::unix(time.seconds - hours * 3600)?, rest)),
        None => name.bytes().all(|byte| byte.is_ascii_uppercase()).then_some((time, rest)),
    }
}

/// A count since 1970 in seconds, milliseconds, microseconds or nanoseconds, told apart by size.
pub(crate) fn epoch(text: &str) -> Option<Stamp> {
    let mut seconds: f64 = text.parse().ok().filter(|count| (1e8..1e20).contains(count))?;
    while seconds >= 1e11 {
        seconds /= 1000.0;
    }
    Stamp::unix(seconds as i64)
}

/// Any time that has a year, at the start of `text`.
pub(crate) fn dated(text: &str) -> Parsed<'_, Stamp> {
    iso(text).or_else(|| rfc2822(text)).or_else(|| ctime(text))
}

/// A duration as kubectl and Go print it (`3m50s`, `5d1h`), in seconds.
pub(crate) fn duration(text: &str) -> Option<u64> {
    let mut total: u64 = 0;
    for part in text.split_inclusive(|c: char| !c.is_ascii_digit()) {
        let (number, unit) = part.split_at_checked(part.len() - 1)?;
        let unit = match unit {
            "s" => 1,
            "m" => 60,
            "h" => 3600,
            "d" => 86_400,
            "w" => 7 * 86_400,
            "y" => 365 * 86_400,
            _ => return None,
        };
        total = total.checked_add(u64::from(number.parse::<u32>().ok()?) * unit)?;
    }
    (!text.is_empty()).then_some(total)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Timestamp;

    fn shown(parsed: Parsed<'_, Stamp>) -> String {
        Timestamp(parsed.unwrap().0.seconds).to_string()
    }

    #[test]
    fn zones_are_applied() {
        for text in [
            "2025-03-01T10:00:00.123456789Z",
            "2025-03-01T11:00:00+01:00",
            "2025-03-01 02:00:00,5 -0800 PST",
            "2025/03/01 10:00:00",
            "Sat, 01 Mar 2025 15:30:00 +0530",
            "Sat Mar  1 10:00:00 2025",
        ] {
            assert_eq!(shown(dated(text)), "2025-03-01T10:00:00Z", "{text}");
        }
    }

    #[test]
    fn localised_months_are_read() {
        for text in ["Dec  5 10:00:00", "déc. 05 10:00:00", "12月 05 10:00:00", "дек 05 10:00:00", "Dez 05 10:00:00"]
        {
            assert_eq!(shown(syslog(text)), "2000-12-05T10:00:00Z", "{text}");
        }
    }

    #[test]
    fn epoch_units_are_told_apart() {
        for text in ["1740823200.12", "1740823200123.4", "1740823200123456", "1.740823200e9"] {
            assert_eq!(epoch(text).unwrap().seconds, 1_740_823_200, "{text}");
        }
    }

    #[test]
    fn impossible_times_are_refused() {
        assert_eq!(iso("2025-02-30T10:00:00Z"), None);
        assert_eq!(iso("2025-02-03T25:00:00Z"), None);
        assert_eq!(rfc2822("Thu, 01 Jan 1970 04:00:00 +0400"), None);
        assert_eq!(duration("5d1h"), Some(435_600));
        assert_eq!(duration("15"), None);
    }
}
