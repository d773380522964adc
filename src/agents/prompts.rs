//! The prompt templates: compiled in, and overridden by a user's file of the same name.

use std::path::Path;

use minijinja::value::{Serde, merge_maps};
use minijinja::{Environment, UndefinedBehavior, context};
use serde::Serialize;

use super::{Prompt, Role};
use crate::error::{Error, Result};
use crate::model::{Message, Speaker};
use crate::profile::Tuning;
use crate::text::read_input;

macro_rules! templates {
    ($($name:literal),*) => {
        &[$(($name, include_str!(concat!("../../prompts/", $name, ".md")))),*]
    };
}

const BUILT_IN: &[(&str, &str)] = templates![
    "planner",
    "installer",
    "kinds",
    "routing",
    "recommender",
    "assigner",
    "feedback",
    "relevance",
    "clarifier",
    "summariser",
    "auditor",
    "committer",
    "task",
    "guide",
    "worker",
    "delegate",
    "chat",
    "critic",
    "refiner",
    "reviewer",
    "tutor",
    "tutor_router",
    "exercise_writer",
    "solution_writer",
    "test_writer",
    "tutor_reviewer",
    "code_writer",
    "code_refactor",
    "command_executor",
    "script",
    "file_manager",
    "research",
    "researcher",
    "note_taker",
    "editor"
];

/// What `{{ user }}` renders as. It ends the system message, and comes before any outside text.
const USER_MARK: &str = "\0user\0";

pub struct Prompts {
    templates: Environment<'static>,
    pub tuning: &'static Tuning,
}

impl Prompts {
    pub fn load(overrides: Option<&Path>, tuning: &'static Tuning) -> Result<Self> {
        if let Some(folder) = overrides.filter(|folder| !folder.is_dir()) {
            return Err(Error::usage(format!("prompts_dir {} is not a folder", folder.display()))
                .hint("create it, or remove the key"));
        }
        let mut templates = Environment::new();
        templates.set_undefined_behavior(UndefinedBehavior::Strict);
        templates.set_syntax(
            minijinja::syntax::SyntaxConfig::builder()
                .trim_blocks(true)
                .keep_trailing_newline(true)
                .build()
                .map_err(broken)?,
        );
        for (name, built_in) in BUILT_IN {
            let file = overrides.map(|folder| folder.join(format!("{name}.md"))).filter(|file| file.exists());
            let source = file.map_or(Ok((*built_in).to_owned()), |file| read_input(&file))?;
            templates.add_template_owned(*name, source).map_err(broken)?;
        }
        Ok(Self { templates, tuning })
    }

    /// `shared` and `own` are structs or maps whose fields become the template's variables.
    pub(super) fn fill(&self, role: Role, shared: impl Serialize, own: impl Serialize) -> Result<Prompt> {
        self.fill_from(role.name(), role, shared, own)
    }

    pub(super) fn fill_from(
        &self,
        name: &str,
        role: Role,
        shared: impl Serialize,
        own: impl Serialize,
    ) -> Result<Prompt> {
        let variables = context! { user => USER_MARK, small => self.tuning.small_prompts, ..merge_maps([minijinja::Value::from(Serde(own)), Serde(shared).into()]) };
        let text = self.templates.get_template(name).and_then(|template| template.render(variables)).map_err(broken)?;
        let messages = match text.split_once(USER_MARK) {
            Some((system, user)) => {
                vec![Message::new(Speaker::System, system.trim()), Message::new(Speaker::User, user.trim())]
            }
            None => vec![Message::new(Speaker::User, text.trim())],
        };
        Ok(Prompt::new(role, messages))
    }
}

fn broken(cause: minijinja::Error) -> Error {
    Error::usage(format!("a prompt template is broken: {cause}")).hint("mend or remove that file in prompts_dir")
}
