//! Gathering a conversation's events into steps. A step of the agent has one response: what it said, the tools that it
//! called, and their results.

use std::collections::{HashMap, HashSet, VecDeque};
use std::mem;

use anyhow::Result;
use serde_json::{Map, Value, json};

use super::trajectory::{Metrics, ObservationResult, StepSource, ToolCall, TrajectoryStep};
use crate::conversation::readers::Event;
use crate::conversation::turns::Position;
use crate::model::Usage;
use crate::secrets::Redactor;

/// What a step takes, beside its text.
const STEP_OVERHEAD: usize = 300;

/// A step that may still grow.
struct OpenStep {
    step: TrajectoryStep,
    usage: Usage,
    /// Where its first event is.
    position: Position,
}

/// A call that has no result yet.
struct OpenCall {
    /// An index into the steps.
    step: usize,
    /// Its id in the trajectory.
    id: String,
}

pub struct Steps<'a> {
    redactor: &'a Redactor,
    steps: Vec<OpenStep>,
    /// By their ids in the transcript, which may be empty or used again. Oldest first.
    open_calls: HashMap<String, VecDeque<OpenCall>>,
    used_ids: HashSet<String>,
    /// The tokens of a response that has no step yet.
    early_usage: Usage,
    /// The latest model.
    pub model: Option<String>,
    pub total_usage: Usage,
    /// About how many bytes the steps take.
    pub size: usize,
}

impl<'a> Steps<'a> {
    pub fn new(redactor: &'a Redactor) -> Self {
        Self {
            redactor,
            steps: Vec::new(),
            open_calls: HashMap::new(),
            used_ids: HashSet::new(),
            early_usage: Usage::default(),
            model: None,
            total_usage: Usage::default(),
            size: 0,
        }
    }

    pub fn add(&mut self, position: Position, event: Event) -> Result<()> {
        match event {
            Event::Prompt(text) => {
                self.settle_usage();
                let step = self.start(StepSource::User, &text, position);
                step.extra = Some(json!({"git_checkpoint": {"turn": position.turn}}));
            }
            Event::Say(text) => {
                self.start(StepSource::Agent, &text, position);
            }
            Event::Call { id, name, input } => self.add_call(position, id, &name, input)?,
            Event::Result { id, text } => self.add_result(position, &id, &text),
            Event::Spent(usage) => self.add_usage(&usage),
            Event::Model(model) => self.set_model(position, &model),
            Event::Compaction => {
                let step = self.start(StepSource::System, "The context was compacted.", position);
                let compaction = json!({"type": "compaction", "boundary": "replace"});
                step.extra = Some(json!({"context_management": compaction}));
            }
            Event::Summary(text) => self.add_summary(&text),
            _ => {}
        }
        Ok(())
    }

    pub fn finish(mut self) -> Vec<TrajectoryStep> {
        self.settle_usage();
        let mut finished = Vec::new();
        for mut open in self.steps {
            if !open.usage.is_empty() {
                open.step.metrics = Some(Metrics::of(&open.usage));
            }
            finished.push(open.step);
        }
        finished
    }

    fn redact(&mut self, text: &str) -> String {
        self.size += text.len();
        self.redactor.text(text).into_inner()
    }

    fn start(&mut self, source: StepSource, text: &str, position: Position) -> &mut TrajectoryStep {
        self.size += STEP_OVERHEAD;
        let mut step = TrajectoryStep {
            step_id: self.steps.len() + 1,
            source,
            message: self.redact(text),
            model_name: None,
            tool_calls: Vec::new(),
            observation: None,
            metrics: None,
            extra: None,
        };
        let mut usage = Usage::default();
        if source == StepSource::Agent {
            step.model_name = self.model.clone();
            usage = mem::take(&mut self.early_usage);
        }
        let index = self.steps.len();
        self.steps.push(OpenStep {
            step,
            usage,
            position,
        });
        &mut self.steps[index].step
    }

    /// The last step, if it is the agent's.
    fn last_response(&mut self) -> Option<&mut OpenStep> {
        let last = self.steps.last_mut();
        last.filter(|open| open.step.source == StepSource::Agent)
    }

    fn add_call(&mut self, position: Position, id: String, name: &str, input: Value) -> Result<()> {
        // Some formats keep each call's result beside it, in the record of their response.
        let is_same_response = self.last_response().is_some_and(|open| {
            open.step.observation.is_none() || is_same_record(open.position, position)
        });
        if !is_same_response {
            self.start(StepSource::Agent, "", position);
        }
        self.size += input.to_string().len();
        let call = ToolCall {
            tool_call_id: self.unique_id(&id),
            function_name: self.redact(name),
            arguments: as_object(self.redactor.value(&input)?.into_inner()),
        };

        let step = self.steps.len() - 1;
        let waiting = self.open_calls.entry(id).or_default();
        // A call that uses an id again takes it over from those of earlier responses.
        waiting.retain(|call| call.step == step);
        waiting.push_back(OpenCall {
            step,
            id: call.tool_call_id.clone(),
        });
        self.steps[step].step.tool_calls.push(call);
        Ok(())
    }

    fn unique_id(&mut self, wanted: &str) -> String {
        let mut id = self.redact(wanted);
        let mut number = self.used_ids.len();
        while id.is_empty() || self.used_ids.contains(&id) {
            number += 1;
            id = format!("call-{number}");
        }
        self.used_ids.insert(id.clone());
        id
    }

    /// A result must be in the step of its call, however much later it comes.
    fn add_result(&mut self, position: Position, id: &str, text: &str) {
        let call = self.open_calls.get_mut(id).and_then(VecDeque::pop_front);
        if call.is_none() && self.last_response().is_none() {
            self.start(StepSource::Agent, "", position);
        }
        let step = call.as_ref().map_or(self.steps.len() - 1, |call| call.step);
        let result = ObservationResult {
            source_call_id: call.map(|call| call.id),
            content: self.redact(text),
        };
        let observation = self.steps[step].step.observation.get_or_insert_default();
        observation.results.push(result);
    }

    /// A summary is the observation of its compaction.
    fn add_summary(&mut self, text: &str) {
        let result = ObservationResult {
            source_call_id: None,
            content: self.redact(text),
        };
        let mut newest_first = self.steps.iter_mut().rev();
        if let Some(open) = newest_first.find(|open| open.step.source == StepSource::System) {
            let observation = open.step.observation.get_or_insert_default();
            observation.results.push(result);
        }
    }

    /// A transcript may give a response's tokens before its text, or only after the results of its calls.
    fn add_usage(&mut self, usage: &Usage) {
        self.total_usage = self.total_usage.plus(usage);
        match self.last_response() {
            Some(open) if open.usage.is_empty() || open.step.observation.is_none() => {
                open.usage = open.usage.plus(usage);
            }
            _ => self.early_usage = self.early_usage.plus(usage),
        }
    }

    /// Gives the tokens of a response that came to nothing to the one before it.
    fn settle_usage(&mut self) {
        let mut newest_first = self.steps.iter_mut().rev();
        if let Some(open) = newest_first.find(|open| open.step.source == StepSource::Agent) {
            open.usage = open.usage.plus(&mem::take(&mut self.early_usage));
        }
    }

    /// A record may name its model after its text.
    fn set_model(&mut self, position: Position, model: &str) {
        let model = Some(self.redactor.text(model).into_inner());
        if let Some(open) = self.last_response()
            && is_same_record(open.position, position)
        {
            open.step.model_name = model.clone();
        }
        self.model = model;
    }
}

fn is_same_record(one: Position, other: Position) -> bool {
    one.segment == other.segment && one.record == other.record
}

/// The format takes only an object, and some tools take plain text.
fn as_object(input: Value) -> Map<String, Value> {
    match input {
        Value::Object(fields) => fields,
        Value::Null => Map::new(),
        other => Map::from_iter([("input".to_owned(), other)]),
    }
}
