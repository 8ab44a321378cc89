//! The left side: the sessions, the points of the selected one, and what a search has found.

use std::collections::HashMap;

use super::list::Cursor;
use crate::model::{Checkpoint, Name, Uid};
use crate::service::inspect::browse::points::{Point, PointsRequest, Rows, SessionTips};
use crate::service::inspect::sessions::SessionSummary;

/// More than a screen shows. Further points are read as the cursor comes near the end.
const FIRST_PAGE: usize = 50;

#[derive(Default)]
pub struct Search {
    pub text: String,
    pub is_typing: bool,
    /// While it is false, `found` is for an earlier text.
    pub is_answered: bool,
    pub found: Vec<Point>,
    pub cursor: Cursor,
}

#[derive(Default)]
pub struct Timeline {
    /// `None` until they have been read.
    pub sessions: Option<SessionTips>,
    pub session_cursor: Cursor,
    /// By each session's label. Only those that have been on the screen are here.
    pub summaries: HashMap<String, SessionSummary>,
    pub rows: Rows,
    limit: usize,
    /// What `points` answer. It lags behind `wanted` while they are being read.
    pub loaded: Option<PointsRequest>,
    points: Vec<Point>,
    point_cursor: Cursor,
    /// The user is at work on the selected point, so the cursor stays on it even at the top.
    pub is_pinned: bool,
    /// The point to select once it has been read.
    sought: Option<Point>,
    /// While it is open, what it has found takes the place of the points.
    pub search: Option<Search>,
}

impl Timeline {
    pub fn tips(&self) -> &[Checkpoint] {
        self.sessions
            .as_ref()
            .map_or(&[], |sessions| &sessions.tips)
    }

    pub fn session(&self) -> Option<&Checkpoint> {
        self.tips().get(self.session_cursor.index)
    }

    pub fn current_session(&self) -> Option<&Name> {
        self.sessions.as_ref()?.current.as_ref()
    }

    pub fn is_current(&self, tip: &Checkpoint) -> bool {
        tip.remote.is_none() && self.current_session() == Some(&tip.session)
    }

    /// The selected session stays selected. At first that is `requested`, or else the current one.
    pub fn set_sessions(&mut self, sessions: SessionTips, requested: Option<&str>) {
        let current = sessions.current.as_ref().map(Name::to_string);
        let selected = self.session().map(Checkpoint::session_label);
        self.sessions = Some(sessions);
        if let Some(label) = selected.or(requested.map(str::to_owned)).or(current) {
            self.select_session(&label);
        }
    }

    fn select_session(&mut self, label: &str) {
        let mut labels = self.tips().iter().map(Checkpoint::session_label);
        let index = labels.position(|other| other == label);
        let length = self.tips().len();
        self.session_cursor
            .move_to(index.unwrap_or(self.session_cursor.index), length);
    }

    /// The points that the screen needs now.
    pub fn wanted(&mut self) -> Option<PointsRequest> {
        let session = self.session()?.session_label();
        if self
            .loaded
            .as_ref()
            .is_none_or(|loaded| loaded.session != session)
        {
            self.limit = FIRST_PAGE;
        } else if self.points.len() >= self.limit {
            let seen_up_to = self.point_cursor.index + self.point_cursor.height();
            if seen_up_to >= self.points.len() || self.sought.is_some() {
                self.limit *= 4;
            }
        }
        Some(PointsRequest {
            session,
            rows: self.rows,
            limit: self.limit,
        })
    }

    /// At the top the cursor follows a running agent. Elsewhere it stays on its point.
    pub fn set_points(&mut self, request: PointsRequest, points: Vec<Point>) {
        let is_same_session = self
            .loaded
            .as_ref()
            .is_some_and(|loaded| loaded.session == request.session);
        let mut kept = self.sought.clone();
        let stays = self.is_pinned || self.point_cursor.index > 0;
        if kept.is_none() && is_same_session && stays {
            kept = self.points.get(self.point_cursor.index).cloned();
        }
        let index = kept.and_then(|kept| nearest(&points, &kept));
        if index.is_some() || points.len() < request.limit {
            self.sought = None;
        }
        self.point_cursor.move_to(index.unwrap_or(0), points.len());
        self.points = points;
        self.loaded = Some(request);
    }

    /// Closes the search, and selects what it had selected among the points of that session.
    pub fn go_to_found(&mut self) {
        self.sought = self.point().cloned();
        self.search = None;
        if let Some(point) = &self.sought {
            self.select_session(&point.checkpoint.session_label());
            self.loaded = None;
        }
    }

    /// Those of another session are never given out, or a quick key could act on the wrong one.
    pub fn points(&self) -> &[Point] {
        if let Some(search) = &self.search {
            return &search.found;
        }
        let selected = self.session().map(Checkpoint::session_label);
        if self.loaded.as_ref().map(|loaded| &loaded.session) != selected.as_ref() {
            return &[];
        }
        &self.points
    }

    pub fn cursor(&mut self) -> &mut Cursor {
        match &mut self.search {
            Some(search) => &mut search.cursor,
            None => &mut self.point_cursor,
        }
    }

    pub fn point(&self) -> Option<&Point> {
        let cursor = self
            .search
            .as_ref()
            .map_or(self.point_cursor, |search| search.cursor);
        self.points().get(cursor.index)
    }

    /// The tips of the sessions on the screen whose summaries are missing or old.
    pub fn unsummarised(&self) -> Vec<Checkpoint> {
        let shown = &self.tips()[self.session_cursor.shown(self.tips().len())];
        let summarised = |tip: &Checkpoint| -> Option<Uid> {
            Some(self.summaries.get(&tip.session_label())?.newest.uid)
        };
        let missing = shown.iter().filter(|tip| summarised(tip) != Some(tip.uid));
        missing.cloned().collect()
    }
}

/// The row of `point`, or else that of the turn that it is a step of. `None` if `newest_first` end before it.
fn nearest(newest_first: &[Point], point: &Point) -> Option<usize> {
    if let Some(index) = newest_first
        .iter()
        .position(|other| other.is_same_row(point))
    {
        return Some(index);
    }
    let is_older = |other: &Point| other.checkpoint.number < point.checkpoint.number;
    Some(newest_first.iter().position(is_older)?.saturating_sub(1))
}
