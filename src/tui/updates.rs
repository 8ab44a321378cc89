//! Taking in what the workers have found.

use super::actions::{Action, Done};
use super::app::App;
use super::controls;
use super::detail::Basis;
use super::dialog::Dialog;
use super::loading::Loader;
use super::plan::Plan;
use super::text::{FAINT, PLAIN, STRONG};
use super::workers::Update;
use crate::service::Failure;

pub fn apply(app: &mut App, loader: &mut Loader, update: Update) {
    match update {
        Update::Input(event) => controls::handle(app, loader, event),
        Update::InputEnded => app.is_leaving = true,
        Update::Changed => loader.reload_sessions(),
        Update::Sessions(sessions) => {
            app.timeline
                .set_sessions(sessions, app.requested_session.as_deref());
            loader.reload_points();
        }
        Update::Summaries(summaries) => {
            for summary in summaries {
                app.timeline
                    .summaries
                    .insert(summary.newest.session_label(), summary);
            }
        }
        Update::Points(request, points) => app.timeline.set_points(request, points),
        Update::Found(found) => {
            if let Some(search) = &mut app.timeline.search {
                search.cursor.move_to(0, found.len());
                search.found = found;
                search.is_answered = true;
            }
        }
        Update::Files(files, notices) => app.detail.set_files(files, notices),
        Update::Colours(hunk, tokens) => {
            app.detail.colours.insert(hunk, tokens);
        }
        Update::Messages(messages) => app.detail.set_messages(messages),
        Update::Planned(action, plan) => show_plan(app, action, plan),
        Update::Done(done) => {
            show_result(app, done);
            loader.reload_sessions();
            if matches!(app.detail.basis, Basis::WorkingTree) {
                loader.reload_detail();
            }
        }
        Update::Refused(failure) => show_failure(app, &failure),
        Update::Notice(text) => app.message = Some(text),
    }
}

fn show_plan(app: &mut App, action: Box<Action>, mut plan: Plan) {
    if plan.has_effect {
        app.open(Dialog::Confirm { action, plan });
    } else {
        plan.add("This would change nothing.", STRONG);
        app.open(Dialog::Report(plan));
    }
}

fn show_result(app: &mut App, done: Done) {
    let Done {
        mut plan,
        forked,
        continuation,
    } = done;
    app.dialog = None;
    app.last_fork = forked;
    app.message = Some(format!("Done: {}", plan.headline));
    app.log.push(plan.headline.clone());
    if let Some(continuation) = continuation {
        let lead = format!("To continue in {}", continuation.agent);
        plan.add(
            format!("{lead} (this is printed again when you quit):"),
            PLAIN,
        );
        plan.add(&continuation.command, STRONG);
        plan.needs_attention = true;
        app.log.push(format!("{lead}: {}", continuation.command));
    }
    if plan.needs_attention {
        plan.headline = format!("Done: {}", plan.headline);
        app.open(Dialog::Report(plan));
    }
}

fn show_failure(app: &mut App, failure: &Failure) {
    let mut report = Plan {
        headline: "Not done".to_owned(),
        ..Plan::default()
    };
    for line in failure.message.lines() {
        report.add(line, PLAIN);
    }
    for hint in &failure.hints {
        report.add(format!("hint: {hint}"), FAINT);
    }
    app.open(Dialog::Report(report));
}
