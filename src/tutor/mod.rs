//! The tutor: sets an exercise, gives hints, and tests what is handed in.

mod answer;
mod discreet;
mod exercise;
mod harness;
mod isolation;
mod languages;
mod learner;
mod marking;
mod python;
mod spoilers;
mod submission;
mod turn;

pub use answer::Answer;
pub use learner::Progress;
pub use submission::Submission;
pub use turn::{COMMANDS, Turn};

use self::discreet::Discreet;
use self::exercise::Exercise;
use self::learner::{Learner, TOP_LEVEL};
use self::marking::Mark;
use crate::agents::Caller;
use crate::agents::tutor::{self, Query, Want};
use crate::agents::tutor_text::Piece;
use crate::config::{Settings, state_folder};
use crate::engine::{Host, Standalone};
use crate::error::{Error, Result};
use crate::model::{Message, Speaker};
use crate::store::Store;
use crate::text::{clip, title};

/// Who learns, unless a name is given.
pub const DEFAULT_LEARNER: &str = "learner";
const MAX_NAME_CHARS: usize = 60;
const MAX_QUESTION_BYTES: usize = 2000;
const REMEMBERED_MESSAGES: usize = 4;

/// Who learns, and where.
#[derive(Clone, Copy)]
pub struct Seat<'s> {
    pub learner: &'s str,
    /// A saved conversation keeps its own exercise. Without one, the learner's latest is open.
    pub lesson: Option<i64>,
}

pub fn progress(store: &Store, Seat { learner, lesson }: Seat) -> Result<Progress> {
    let name = valid_name(learner)?;
    Ok(store.learner::<Learner>(name)?.in_lesson(lesson).progress(name))
}

pub fn forget_lesson(store: &Store, Seat { learner, lesson }: Seat) -> Result<()> {
    store.change_learner(learner, |learner: &mut Learner| learner.lessons.retain(|id, _| Some(*id) != lesson))
}

/// `earlier` is the conversation so far.
pub fn respond(settings: Settings, seat: Seat, earlier: &[Message], turn: Turn, host: Host) -> Result<Answer> {
    let (name, store) = (valid_name(seat.learner)?, Store::open(&state_folder()?)?);
    let learner = store.learner::<Learner>(name)?.in_lesson(seat.lesson);
    // The exercise that a new lesson finds open stays open in the lesson that set it.
    let has_own = seat.lesson.map_or(learner.exercise.is_some(), |id| learner.lessons.contains_key(&id));
    let open = || {
        let none = || Error::usage("no exercise is open").hint("ask for one, as with `loopwright tutor exercise`");
        let exercise = learner.exercise.as_ref().ok_or_else(none)?;
        if let Some(id) = seat.lesson.filter(|_| !has_own) {
            store.change_learner(name, |learner: &mut Learner| learner.lessons.insert(id, exercise.clone()))?;
        }
        Ok::<_, Error>(exercise)
    };
    let front = Discreet(host.front);
    let with_model = |answer: &dyn Fn(&Standalone) -> Result<Answer>| {
        let work = isolation::open(settings, Host { front: &front, cancel: host.cancel })?;
        let mut answer = answer(&work)?;
        for Piece::Words(text) | Piece::Code(text) in &mut answer.pieces {
            *text = work.secrets().redact(text).into_owned();
        }
        Ok(answer)
    };
    let set_exercise = |work: &Standalone, topic: &str| {
        if let Some(language) = languages::other_language(topic) {
            return Err(Error::usage(format!("the tutor sets exercises only in Python, not in {language}"))
                .hint("name a topic alone, or add \"in Python\" to it"));
        }
        let exercise = Exercise::set(work, &learner, topic)?;
        let answer = exercise.present();
        store.change_learner(name, |learner: &mut Learner| learner.open(exercise, seat.lesson))?;
        Ok(answer)
    };
    match turn {
        Turn::Level(level) => set_level(&store, name, level),
        Turn::Progress => Ok(Answer::saying(learner.progress(name).to_string())),
        Turn::Repeat => Ok(open()?.present()),
        Turn::Exercise(topic) => with_model(&|work| set_exercise(work, topic.trim())),
        Turn::Say(words) => with_model(&|work| {
            // A wrong guess would cost the learner the open exercise.
            let may_replace = !has_own || work.caller().prompts().tuning.tells_questions;
            match tutor::interpret(&work.caller(), &clip(&work.secrets().redact(&words), MAX_QUESTION_BYTES), has_own)?
            {
                Want::Exercise(topic) if may_replace => set_exercise(work, &topic),
                Want::Help | Want::Exercise(_) => help(work, &learner, earlier, &words),
                Want::Level(level) => set_level(&store, name, level),
            }
        }),
        Turn::Hint(question) => open().and_then(|_| with_model(&|work| help(work, &learner, earlier, &question))),
        Turn::HandIn(submission) => {
            open().and_then(|exercise| with_model(&|work| hand_in(work, name, exercise, &submission)))
        }
    }
}

pub fn valid_name(name: &str) -> Result<&str> {
    let name = name.trim();
    if name.is_empty() || name.chars().count() > MAX_NAME_CHARS || name.contains(char::is_control) {
        return Err(Error::usage(format!("a learner's name has 1 to {MAX_NAME_CHARS} characters, on one line"))
            .hint("give such a name, or leave it out"));
    }
    Ok(name)
}

fn set_level(store: &Store, name: &str, level: u8) -> Result<Answer> {
    if !(1..=TOP_LEVEL).contains(&level) {
        return Err(Error::usage(format!("there is no level {level}"))
            .hint(format!("choose from 1 (beginner) to {TOP_LEVEL} (expert)")));
    }
    store.change_learner(name, |learner: &mut Learner| {
        learner.level = level;
        Answer::saying(format!("Your level is now {level}: {}. The next exercise will fit it.", learner.level_name()))
    })
}

fn help(work: &Standalone, learner: &Learner, earlier: &[Message], question: &str) -> Result<Answer> {
    // Redacted before it is shortened, which could cut a secret in two.
    let redact = |text| work.secrets().redact(text);
    let said = |message: &'_ Message| {
        let speaker = if message.speaker == Speaker::User { "Learner" } else { "Tutor" };
        format!("{speaker}: {}", title(&work.secrets().redact(&message.content), 300))
    };
    let query = Query {
        question: &clip(&redact(question.trim()), MAX_QUESTION_BYTES),
        level: learner.level_name().to_owned(),
        task: learner.exercise.as_ref().map(|exercise| &exercise.task),
        earlier: earlier[earlier.len().saturating_sub(REMEMBERED_MESSAGES)..].iter().map(said).collect(),
    };
    let pieces = something(tutor::answer(&work.caller(), &query)?)?;
    let mut answer = Answer::default();
    answer.pieces = match &learner.exercise {
        Some(exercise) => spoilers::withhold(work, exercise, pieces, 0)?,
        None => pieces,
    };
    Ok(answer)
}

fn something(pieces: Vec<Piece>) -> Result<Vec<Piece>> {
    if pieces.is_empty() { Err(Error::stuck("the model said nothing")) } else { Ok(pieces) }
}

/// The score is stored before the model is asked, so it stands whatever becomes of the review.
fn hand_in(work: &Standalone, name: &str, exercise: &Exercise, submission: &Submission) -> Result<Answer> {
    let mark = Mark::of(work, exercise, submission)?;
    let standing = work.store().change_learner(name, |learner: &mut Learner| {
        let before = learner.level;
        learner.record(exercise, mark.score, mark.ran());
        let moves = match learner.level.cmp(&before) {
            std::cmp::Ordering::Greater => "rises to",
            std::cmp::Ordering::Equal => "stays at",
            std::cmp::Ordering::Less => "goes back to",
        };
        format!("Your level {moves} {}: {}.", learner.level, learner.level_name())
    })?;
    let mut answer = Answer::headed(&match mark.score {
        Some(score) => format!("Score: {} of {} tests passed ({}%)", score.passed, score.total, score.percent()),
        None => "No score: this exercise has no tests that could be trusted".to_owned(),
    });
    (answer.score, answer.finding) = (mark.score, Some(mark.finding));
    answer.say(&mark.explanation);
    if let Some(code) = &mark.code {
        let earned = mark.score.map_or(0, |score| score.passed);
        let review = tutor::review(&work.caller(), &exercise.task, &work.secrets().redact(code), &mark.explanation)
            .and_then(|pieces| spoilers::withhold(work, exercise, something(pieces)?, earned));
        match review {
            Ok(pieces) => {
                answer.say("The model's review, which does not change the score:");
                answer.pieces.extend(pieces);
            }
            Err(error) => answer.say(format!("There is no review: {}", title(&error.message, 300))),
        }
    }
    answer.say(standing);
    Ok(answer)
}
