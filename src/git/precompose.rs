//! `core.precomposeUnicode`: on macOS, a name may be on disk as `e` and an accent, and git has it as `é`.

use std::borrow::Cow;

use super::repo::Repo;

/// How git spells the names that it gets from the filesystem and from the command line.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Spelling {
    AsGiven,
    Precomposed,
}

impl Spelling {
    /// Git ignores the setting on other systems, where the two spellings are two files.
    pub fn of(repo: &Repo) -> Self {
        let is_set = || repo.config().flag("core.precomposeUnicode", false);
        if cfg!(target_os = "macos") && is_set().unwrap_or(false) {
            Self::Precomposed
        } else {
            Self::AsGiven
        }
    }

    /// A name or a path as git has it.
    pub fn apply(self, path: Vec<u8>) -> Vec<u8> {
        if self == Self::AsGiven || path.is_ascii() {
            return path;
        }
        let names: Vec<Vec<u8>> = path.split(|byte| *byte == b'/').map(precompose).collect();
        names.join(&b'/')
    }
}

fn precompose(name: &[u8]) -> Vec<u8> {
    let Ok(text) = str::from_utf8(name) else {
        return name.to_vec();
    };
    let precomposed = gix::utils::str::precompose(Cow::Borrowed(text));
    precomposed.into_owned().into_bytes()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_precomposed_one_by_one_and_only_if_asked() {
        let cases: [(&[u8], &[u8]); 4] = [
            (b"plain/name", b"plain/name"),
            (
                "cafe\u{301}/u\u{308}".as_bytes(),
                "caf\u{e9}/\u{fc}".as_bytes(),
            ),
            ("caf\u{e9}".as_bytes(), "caf\u{e9}".as_bytes()),
            (b"e\xcc\x81\xff/e\xcc\x81", b"e\xcc\x81\xff/\xc3\xa9"),
        ];
        for (on_disk, in_git) in cases {
            assert_eq!(Spelling::Precomposed.apply(on_disk.to_vec()), in_git);
            assert_eq!(Spelling::AsGiven.apply(on_disk.to_vec()), on_disk);
        }
    }
}
