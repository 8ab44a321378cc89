//! Task changes and context reports, as users give them.

use serde_json::{Value, json};

use crate::model::Error;
use crate::model::context::{Confidence, Sample, SampleSource};
use crate::model::task::{
    MAX_TASK_SIZE, STEP_STATUSES, StepStatus, TASK_STATUSES, Task, TaskChange, TaskStatus,
};

fn task_from(document: Value) -> Result<Task, Error> {
    let mut task = Task::default();
    task.apply(TaskChange::from_json(document)?)?;
    Ok(task)
}

#[test]
fn every_value_that_users_may_give_is_a_known_one() {
    for status in TASK_STATUSES {
        let task = task_from(json!({"task": "t", "status": status})).unwrap();
        assert!(!matches!(task.status, TaskStatus::Other(_)), "{status}");
        assert_eq!(task.status.to_string(), status);
    }
    for status in STEP_STATUSES {
        let steps = json!([{"step": "s", "status": status}]);
        let task = task_from(json!({"task": "t", "progress": steps})).unwrap();
        let parsed = &task.progress[0].status;
        assert!(!matches!(parsed, StepStatus::Other(_)), "{status}");
    }
    for source in Sample::SOURCES {
        let parsed = source.parse().unwrap();
        assert!(!matches!(parsed, SampleSource::Other(_)), "{source}");
    }
    for confidence in Sample::CONFIDENCES {
        let parsed = confidence.parse().unwrap();
        assert!(!matches!(parsed, Confidence::Other(_)), "{confidence}");
    }
}

#[test]
fn an_unknown_status_is_refused() {
    let documents = [
        json!({"task": "t", "status": "done"}),
        json!({"task": "t", "progress": [{"step": "s", "status": "done"}]}),
    ];
    for document in documents {
        let error = task_from(document).unwrap_err();
        assert_eq!(error.to_string(), "unknown status 'done'");
    }
}

#[test]
fn the_schema_of_a_change_lists_the_statuses() {
    let schema = json!(schemars::schema_for!(TaskChange));
    assert_eq!(schema["properties"]["status"]["enum"], json!(TASK_STATUSES));
    let step = &schema["$defs"]["StepChange"];
    assert_eq!(step["properties"]["status"]["enum"], json!(STEP_STATUSES));
    assert_eq!(step["required"], json!(["step"]));
}

#[test]
fn text_is_not_shortened_before_redaction() {
    let long = "a".repeat(MAX_TASK_SIZE + 1);
    assert!(task_from(json!({"task": long})).unwrap().task == long);

    let report = json!({"model": long});
    let sample = Sample::from_report(&report, SampleSource::Hook, Confidence::Exact);
    assert!(sample.model.as_ref() == Some(&long));
    assert_eq!(sample.shortened().model.unwrap().chars().count(), 200);
}
