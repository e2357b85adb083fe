//! Turns what `describe` prints for a kind that it has no describer for back into a document.
//!
//! kubectl prints `backendRefs` as `Backend Refs:`, and the items of a list with nothing between them.

use serde_json::{Map, Value};

/// Each line, with its indentation.
pub(super) fn parse(lines: &[(usize, String)]) -> Value {
    block(lines, 0)
}

fn block(lines: &[(usize, String)], depth: usize) -> Value {
    const DEEPEST: usize = 12;
    let (mut items, mut fields, mut rest) = (Vec::new(), Map::new(), lines);
    while let Some(((indent, text), after)) = rest.split_first().filter(|_| depth < DEEPEST) {
        let (under, next) = after.split_at(after.iter().take_while(|(deeper, _)| deeper > indent).count());
        rest = next;
        let Some((label, value)) = text.split_once(": ").or_else(|| Some((text.strip_suffix(':')?, ""))) else {
            items.push(Value::from(&**text));
            continue;
        };
        let key = key_of(label);
        // Only the next item of a list has a key again.
        if depth > 0 && fields.contains_key(&key) {
            items.push(Value::Object(std::mem::take(&mut fields)));
        }
        let value = match value.trim() {
            "" => block(under, depth + 1),
            word @ ("true" | "false") => Value::Bool(word == "true"),
            word => word.parse::<u64>().map_or_else(|_| word.into(), Value::from),
        };
        fields.insert(key, value);
    }
    if items.is_empty() || depth == 0 {
        return Value::Object(fields);
    }
    items.extend((!fields.is_empty()).then_some(Value::Object(fields)));
    Value::Array(items)
}

/// `apiGroups` for `API Groups`.
fn key_of(label: &str) -> String {
    let (first, rest) = label.split_once(' ').unwrap_or((label, ""));
    first.to_ascii_lowercase() + &rest.replace(' ', "")
}
