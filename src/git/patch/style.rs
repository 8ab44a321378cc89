//! The forms that a patch can take.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PatchStyle {
    /// With binary files in full.
    Appliable,
    /// With one line for a binary file.
    Readable,
    /// How much each file changed.
    Stat,
    /// The status and name of each file.
    NameStatus,
    /// As `NameStatus`, with a NUL after each field and no quoting.
    NameStatusNul,
}

impl PatchStyle {
    pub(super) fn options(self) -> &'static [&'static str] {
        match self {
            Self::Appliable => &["-p", "-M", "--binary"],
            Self::Readable => &["-p", "-M"],
            Self::Stat => &["-M", "--stat", "--summary"],
            Self::NameStatus => &["--name-status"],
            Self::NameStatusNul => &["--name-status", "-z"],
        }
    }

    pub(super) fn reads_files(self) -> bool {
        !matches!(self, Self::NameStatus | Self::NameStatusNul)
    }

    /// Whether the output itself names what it leaves out. The other styles are read by programs.
    pub fn names_what_is_left_out(self) -> bool {
        matches!(self, Self::Readable | Self::Stat)
    }
}
