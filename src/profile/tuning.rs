//! What a kind of model can do, and how much it is given.

#[derive(Clone, Copy)]
pub struct Tuning {
    /// The prompts' variable `small`.
    pub small_prompts: bool,
    pub calls_tools: bool,
    /// It has tools of its own, and is handed each task whole.
    pub delegates: bool,
    /// It tends to copy whatever it is shown, so it is shown only what it needs.
    pub lean_prompts: bool,
    /// Its plans hold only a file and a description for each task.
    pub brief_plans: bool,
    /// It can be trusted to tell a question from a request.
    pub tells_questions: bool,
    pub edits_several_files: bool,
    /// Its reply is ended after the first block of code.
    pub stops_after_code: bool,
    /// It does better for being shown its rejected reply and the reason.
    pub learns_from_rejection: bool,
    pub writes_tests_first: bool,
    /// Its failure to mend a test is no sign that the objective was about something else.
    pub insists_on_green: bool,
    /// It cannot run its own work, so the program does.
    pub needs_smoke_tests: bool,
    /// Where it cannot write a data file out, it may manage a script that changes it.
    pub scripts_edits_of_data: bool,
    pub reviews: bool,
    pub writes_commit_messages: bool,
    /// It can judge whether an objective is met, and plan what is left.
    pub plans_in_rounds: bool,
    pub critique_rounds: u32,
    pub attempts: u32,
    pub repair_attempts: u32,
    /// Attempts that may end on a red check, where earlier tasks share the blame.
    pub red_attempts: usize,
    /// Without one, the model's own default applies.
    pub temperature: Option<f32>,
    pub resample_temperature: f32,
    pub lessons: usize,
    /// Bytes of the user's files in a prompt, for each hundred tokens of the window.
    pub context_percent: usize,
    pub shown: Shown,
    pub reply_tokens: ReplyTokens,
    /// The most functions that an exercise of the tutor's asks for.
    pub exercise_functions: usize,
}

/// The most of each thing that a prompt holds.
#[derive(Clone, Copy)]
pub struct Shown {
    pub done_tasks: usize,
    pub later_tasks: usize,
    pub earlier_files: usize,
    pub planned_files: usize,
    /// Chunks that help to place a task's code.
    pub located_chunks: usize,
    /// Chunks that one relevance request scores.
    pub shortlist: usize,
    /// The task's own file, in fifths of the room.
    pub target_fifths: usize,
    /// A chunk takes at most one in so many parts of the room.
    pub chunks_per_room: usize,
    /// A dependency takes at most one in so many parts of their share.
    pub dependencies_per_share: usize,
    pub submission_bytes: usize,
    pub case_chars: usize,
}

/// The usual cap on each kind of reply.
#[derive(Clone, Copy)]
pub struct ReplyTokens {
    pub score: u32,
    pub recommendation: u32,
    pub decision: u32,
    pub list: u32,
    pub hint: u32,
    pub note: u32,
    pub prose: u32,
    pub script: u32,
    pub code: u32,
    /// After a reply was cut off.
    pub long_code: u32,
}

impl ReplyTokens {
    /// For a model whose thinking counts against the cap, however short its answer.
    pub const fn alike(cap: u32) -> Self {
        Self {
            score: cap,
            recommendation: cap,
            decision: cap,
            list: cap,
            hint: cap,
            note: cap,
            prose: cap,
            script: cap,
            code: cap,
            long_code: 2 * cap,
        }
    }
}
