//! What free words ask for. Rules decide, since a wrong guess would replace the open exercise. Pure.

use super::Turn;
use crate::text::pattern;

pub fn meaning(words: String, has_exercise: bool) -> Turn {
    let level = pattern!(r"(?i)^/?(?:(?:set )?my |i am (?:at )?|i'm (?:at )?)?level (?:is |to )?([0-9]{1,2})\.?$");
    let another = pattern!(
        r"(?ix) (?: ^/? | \b (?: new | another | next | different | harder | easier
                               | (?: give\ me | set\ me | want | like | i\ have | i\ get ) \ an? ) \  (?: \w+\  )? )
          (?: exercise | challenge ) (?: [.!?\ ]* (?: ,?\ please [.!?]* )? $ | \ (?: on | about | with | in | for ) \ (.*) )"
    );
    let first = pattern!(r"(?i)\b(exercises?|challenge|practi[cs]e|teach me|(want|like) to learn)\b");
    let words = words.trim();
    if let Some(level) = level.captures(words).and_then(|found| found[1].parse().ok()) {
        Turn::Level(level)
    } else if let Some(found) = another.captures(words) {
        let topic =
            if other_language(words).is_some() { words } else { found.get(1).map_or("", |topic| topic.as_str()) };
        Turn::Exercise(topic.to_owned())
    } else if !has_exercise && first.is_match(words) {
        Turn::Exercise(words.to_owned())
    } else {
        Turn::Say(words.to_owned())
    }
}

/// The language that a topic asks for, unless it names Python too.
pub fn other_language(topic: &str) -> Option<&str> {
    let languages = pattern!(
        r"(?ix) \b ( (?: java | type ) script | js | java | rust | golang | ruby | php | kotlin | swift | haskell
                   | scala | perl | lua | bash | sql ) \b
          | \b ( c\+\+ | c\# ) | (?: ^ | \b in\  ) ( go | c | r ) [.!?]? $"
    );
    let found = languages.captures(topic).filter(|_| !topic.to_lowercase().contains("python"))?;
    found.iter().skip(1).flatten().next().map(|name| name.as_str())
}
