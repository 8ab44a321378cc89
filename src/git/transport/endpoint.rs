//! One URL of a remote.
//!
//! A remote is fetched from at one URL, and pushed to at any number, which need not include that one. Each is a
//! repository of its own, so each is listed, checked and pushed to by itself.

use std::fmt;

use anyhow::Result;

use crate::git::command::Git;
use crate::git::repo::Repo;

/// Git is given this in place of a URL, with a rule that rewrites it. Only one rule is ever applied, so the user's
/// `insteadOf` rules cannot rewrite the URL a second time.
const URL_ALIAS: &str = "git-checkpoint-url:";
/// A remote that exists for one run of git, and has only this URL.
const STAND_IN: &str = "git-checkpoint-url";
/// The settings of a remote that say how to connect to it.
const CONNECTION_SETTINGS: [&str; 6] = [
    "uploadpack",
    "receivepack",
    "proxy",
    "proxyAuthMethod",
    "serverOption",
    "vcs",
];

#[derive(Clone)]
pub struct Endpoint {
    pub remote: String,
    /// `None` if the remote's name leads here and nowhere else.
    url: Option<String>,
    is_fetch_url: bool,
    push_route: PushRoute,
}

/// How to make `git push` go to this URL and no other.
#[derive(Clone, Copy, PartialEq)]
enum PushRoute {
    /// It is the remote's only push URL.
    Name,
    /// The remote's list of push URLs is replaced, so the pre-push hook is still given the remote's name.
    NameAlone,
    /// Before version 2.46, git cannot empty that list.
    StandIn,
}

/// A git command, and the name by which it knows an endpoint.
pub(super) struct Addressed<'a> {
    pub git: Git,
    pub name: &'a str,
}

impl Endpoint {
    /// Where `git fetch` of the remote goes. It is not for pushing to.
    pub fn for_fetch(remote: &str) -> Self {
        Self {
            remote: remote.to_owned(),
            url: None,
            is_fetch_url: true,
            push_route: PushRoute::Name,
        }
    }

    /// Everywhere that `git push` of the remote goes, in git's order.
    pub fn for_push(repo: &Repo, remote: &str) -> Result<Vec<Self>> {
        let urls = push_urls(repo.git(), remote)?;
        let get_url = repo.git().args(["remote", "get-url", "--", remote]);
        // A remote can have a push URL and no other.
        let fetch_url = get_url.text().unwrap_or_default();
        if urls == [fetch_url.as_str()] {
            return Ok(vec![Self::for_fetch(remote)]);
        }

        let push_route = if urls.len() == 1 {
            PushRoute::Name
        } else if push_urls(with_only_push_url(repo.git(), remote), remote)?.len() == 1 {
            PushRoute::NameAlone
        } else {
            PushRoute::StandIn
        };
        let mut endpoints: Vec<Self> = Vec::new();
        for url in urls {
            if endpoints.iter().any(|seen| seen.url.as_ref() == Some(&url)) {
                continue;
            }
            endpoints.push(Self {
                remote: remote.to_owned(),
                is_fetch_url: url == fetch_url,
                url: Some(url),
                push_route,
            });
        }
        Ok(endpoints)
    }

    pub fn is_fetch_url(&self) -> bool {
        self.is_fetch_url
    }

    /// What the user can give to git to reach it. It has no password.
    pub fn location(&self) -> String {
        match &self.url {
            Some(url) => without_login(url),
            None => self.remote.clone(),
        }
    }

    /// The URL as git uses it, which may hold a password.
    pub(super) fn push_url(&self, repo: &Repo) -> Result<String> {
        match &self.url {
            Some(url) => Ok(url.clone()),
            None => Ok(push_urls(repo.git(), &self.remote)?.concat()),
        }
    }

    /// Prepares `git`, which has no subcommand yet, to list or fetch.
    pub(super) fn to_read(&self, repo: &Repo, git: Git) -> Addressed<'_> {
        if self.is_fetch_url {
            let name = &self.remote;
            return Addressed { git, name };
        }
        self.by_stand_in(repo, git)
    }

    /// Prepares `git`, which has no subcommand yet, to push.
    pub(super) fn to_push(&self, repo: &Repo, git: Git) -> Addressed<'_> {
        let name = &self.remote;
        match self.push_route {
            PushRoute::Name => Addressed { git, name },
            PushRoute::NameAlone => {
                let git = with_only_push_url(self.with_alias(git), name);
                Addressed { git, name }
            }
            PushRoute::StandIn => self.by_stand_in(repo, git),
        }
    }

    fn by_stand_in(&self, repo: &Repo, git: Git) -> Addressed<'_> {
        let mut git = self
            .with_alias(git)
            .setting(format!("remote.{STAND_IN}.url={URL_ALIAS}"));
        for key in CONNECTION_SETTINGS {
            for value in repo.config().list(&format!("remote.{}.{key}", self.remote)) {
                git = git.setting(format!("remote.{STAND_IN}.{key}={value}"));
            }
        }
        Addressed {
            git,
            name: STAND_IN,
        }
    }

    fn with_alias(&self, git: Git) -> Git {
        let Some(url) = &self.url else {
            return git;
        };
        // Unlike `-c`, this option allows a `=` in the URL.
        let rule = format!("--config-env=url.{url}.insteadOf=GIT_CHECKPOINT_URL_ALIAS");
        git.env("GIT_CHECKPOINT_URL_ALIAS", URL_ALIAS).arg(rule)
    }
}

/// The remote's name, and the URL too if the name does not tell which is meant.
impl fmt::Display for Endpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.url {
            Some(url) => write!(f, "{} ({})", self.remote, without_login(url)),
            None => f.write_str(&self.remote),
        }
    }
}

/// With `pushurl`, `insteadOf` and `pushInsteadOf` applied.
fn push_urls(git: Git, remote: &str) -> Result<Vec<String>> {
    let get_urls = ["remote", "get-url", "--push", "--all", "--", remote];
    let listed = git.args(get_urls).text()?;
    Ok(listed.lines().map(str::to_owned).collect())
}

/// An empty value empties the list.
fn with_only_push_url(git: Git, remote: &str) -> Git {
    git.setting(format!("remote.{remote}.pushurl="))
        .setting(format!("remote.{remote}.pushurl={URL_ALIAS}"))
}

/// Over HTTP, even the user's name may be a token.
fn without_login(url: &str) -> String {
    let Some((scheme, rest)) = url.split_once("://") else {
        return url.to_owned();
    };
    let authority = rest.split('/').next().unwrap_or_default();
    match authority.rsplit_once('@') {
        Some((login, _host)) if scheme != "ssh" || login.contains(':') => {
            format!("{scheme}://{}", &rest[login.len() + 1..])
        }
        _ => url.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::without_login;

    #[test]
    fn a_url_is_shown_without_its_password_or_token() {
        for login in ["me:word", "word", "me:w@rd"] {
            let url = format!("https://{login}@example.test/a@b.git");
            assert_eq!(without_login(&url), "https://example.test/a@b.git");
        }
        for url in ["ssh://git@example.test/a", "git@example.test:a", "/a@b"] {
            assert_eq!(without_login(url), url);
        }
    }
}
