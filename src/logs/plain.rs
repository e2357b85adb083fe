//! Stack traces and dumps repeat their lines, and each is otherwise tried as every envelope, command and kubectl format.

use super::clock;
use super::line::{after_time, starts_like_klog};
use super::section::Section;
use crate::model::Stamp;

/// A line without its time, and all else that decides whether it is mere log text.
#[derive(Clone, Copy, Debug)]
pub(crate) struct PlainLine<'a> {
    pub text: &'a str,
    pub setting: u8,
}

impl<'a> PlainLine<'a> {
    /// The text that `line` has if it is plain. It is seldom worth asking about one that starts like a klog line.
    pub fn likely_text(line: &str) -> Option<&str> {
        Some(after_time(line).unwrap_or(line)).filter(|text| !starts_like_klog(text))
    }

    /// `None` if it cannot be plain, or if its section could make it mean something else.
    pub(super) fn of(line: &'a str, section: &Section) -> Option<(Self, Option<Stamp>)> {
        let line = line.strip_suffix('\r').unwrap_or(line);
        let after = after_time(line);
        let text = after.unwrap_or(line);
        let looks_like_entry = starts_like_klog(text) || text.starts_with('{') || text.starts_with("time=");
        if looks_like_entry || section.command.is_some() || !section.banners.is_empty() {
            return None;
        }
        let time = match after {
            Some(_) => Some(clock::iso(line).filter(|(_, rest)| rest.len() == text.len() + 1)?.0),
            None => None,
        };
        let setting =
            u8::from(after.is_some()) | u8::from(section.is_container_log()) << 1 | u8::from(section.structured) << 2;
        Some((Self { text, setting }, time))
    }
}
