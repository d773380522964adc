//! Prompts for common jobs, which tell the client's model how to use the tools.

use rmcp::model::{GetPromptResult, JsonObject, Prompt, PromptArgument, PromptMessage, Role};

use crate::checklist::markdown::fenced;
use crate::error::{Error, Result};
use crate::text::title;

struct Job {
    name: &'static str,
    description: &'static str,
    argument: &'static str,
    meaning: &'static str,
    is_required: bool,
    steps: &'static str,
}

const JOBS: [Job; 5] = [
    Job {
        name: "implement",
        description: "Plan a change, agree on the plan, and carry it out",
        argument: "objective",
        meaning: "What to achieve",
        is_required: true,
        steps: "Call Loopwright's `plan` with the objective below and show me the checklist. Once I agree, call \
            `resume` with `yes`. Put any question of the run's to me. Tell me which files changed, and whether the \
            result is verified.",
    },
    Job {
        name: "fix_tests",
        description: "Make the failing tests pass",
        argument: "failure",
        meaning: "What is known of the failure",
        is_required: false,
        steps: "Call Loopwright's `run` with `yes` and the objective of making the failing tests pass by mending the \
            code; add anything that is said below. Then call `status` with `diff`, explain the cause to me, and say \
            whether the result is verified.",
    },
    Job {
        name: "review_changes",
        description: "Review the uncommitted changes or a range of commits",
        argument: "range",
        meaning: "A git range such as main..HEAD",
        is_required: false,
        steps: "Call Loopwright's `review`, with the range below if there is one. Check each finding against its \
            file. List those that hold, gravest first, and name any file that the review left unread. Change nothing.",
    },
    Job {
        name: "explain_code",
        description: "Answer a question about the code",
        argument: "question",
        meaning: "What you want to know",
        is_required: true,
        steps: "Answer the question below. Find the code with Loopwright's `search`, read it at \
            loopwright://files/PATH, and see what `memory_search` knows. Cite paths and lines. Change nothing.",
    },
    Job {
        name: "continue_run",
        description: "Find out why a run stopped, and go on with it",
        argument: "run",
        meaning: "The run's id, if it is not the latest",
        is_required: false,
        steps: "Call Loopwright's `status` for the run below, or else the latest, and tell me why it stopped. Put its \
            open questions to me, and give my replies to `answer`. If it has not ended, call `resume`.",
    },
];

pub fn list() -> Vec<Prompt> {
    let prompt = |job: &Job| {
        let argument = PromptArgument::new(job.argument).with_description(job.meaning).with_required(job.is_required);
        Prompt::new(job.name, Some(job.description), Some(vec![argument]))
    };
    JOBS.iter().map(prompt).collect()
}

pub fn fill(name: &str, arguments: &JsonObject) -> Result<GetPromptResult> {
    let job = JOBS.iter().find(|job| job.name == name).ok_or_else(|| {
        Error::usage(format!("there is no prompt {:?}", title(name, 100))).hint("prompts/list names them")
    })?;
    let given = arguments.get(job.argument).and_then(|value| value.as_str()).filter(|text| !text.trim().is_empty());
    let text = match given {
        Some(given) => format!("{}\n\n{}:\n{}", job.steps, job.argument, fenced("text", given)),
        None if job.is_required => {
            return Err(Error::usage(format!("the prompt `{name}` needs `{}`", job.argument)).hint("give it as text"));
        }
        None => job.steps.to_owned(),
    };
    Ok(GetPromptResult::new(vec![PromptMessage::new_text(Role::User, text)]).with_description(job.description))
}
