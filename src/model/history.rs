//! Walking back through a session, wherever its checkpoints are kept.

use anyhow::Result;

use super::checkpoint::Checkpoint;

/// A source of earlier checkpoints: a repository, or a list in a test.
pub trait History {
    /// The checkpoint before `checkpoint`, or `None` at the start of its session.
    fn previous(&self, checkpoint: &Checkpoint) -> Result<Option<Checkpoint>>;

    /// As `previous`, but `None` too if that one has no files. The history of the files starts after it.
    fn previous_with_files(&self, checkpoint: &Checkpoint) -> Result<Option<Checkpoint>> {
        Ok(self.previous(checkpoint)?.filter(Checkpoint::has_files))
    }

    /// `from` and the checkpoints before it, newest first. Each is read only when it is asked for, and the walk
    /// ends after an error.
    fn walk<'a>(
        &'a self,
        from: &Checkpoint,
    ) -> impl Iterator<Item = Result<Checkpoint>> + use<'a, Self> {
        Walk {
            history: self,
            position: Position::At(from.clone()),
        }
    }

    /// The newest checkpoint, from `from` back, that is `wanted`.
    fn find(
        &self,
        from: &Checkpoint,
        wanted: impl Fn(&Checkpoint) -> bool,
    ) -> Result<Option<Checkpoint>> {
        for checkpoint in self.walk(from) {
            let checkpoint = checkpoint?;
            if wanted(&checkpoint) {
                return Ok(Some(checkpoint));
            }
        }
        Ok(None)
    }

    /// All the checkpoints up to `tip`, oldest first.
    fn oldest_first(&self, tip: &Checkpoint) -> Result<Vec<Checkpoint>> {
        let mut checkpoints = self.walk(tip).collect::<Result<Vec<_>>>()?;
        checkpoints.reverse();
        Ok(checkpoints)
    }
}

struct Walk<'a, H: ?Sized> {
    history: &'a H,
    position: Position,
}

/// What a walk yields next.
enum Position {
    At(Checkpoint),
    Before(Checkpoint),
    End,
}

impl<H: History + ?Sized> Iterator for Walk<'_, H> {
    type Item = Result<Checkpoint>;

    fn next(&mut self) -> Option<Self::Item> {
        let checkpoint = match std::mem::replace(&mut self.position, Position::End) {
            Position::At(checkpoint) => checkpoint,
            Position::Before(later) => match self.history.previous(&later) {
                Ok(previous) => previous?,
                Err(error) => return Some(Err(error)),
            },
            Position::End => return None,
        };
        self.position = Position::Before(checkpoint.clone());
        Some(Ok(checkpoint))
    }
}
