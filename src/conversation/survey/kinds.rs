//! Recognising images, e-mail addresses, home paths and dumps of the environment in one string.

use std::sync::LazyLock;

use regex::Regex;

/// How PNG, JPEG, GIF and WebP files start, in base64.
const IMAGE_OPENINGS: [&str; 4] = ["iVBORw0KGg", "/9j/", "R0lGOD", "UklGR"];
/// A little less than the smallest GIF takes.
const MIN_IMAGE_LENGTH: usize = 32;

/// Accounts that belong to no person, as in `git@github.com` and an agent's line in a commit message.
const SERVICE_ACCOUNTS: [&str; 3] = ["git", "noreply", "no-reply"];
/// What ends a name such as `icon@2x.png` or `getty@tty1.service`.
const FILE_EXTENSIONS: [&str; 12] = [
    "png", "jpg", "jpeg", "gif", "svg", "webp", "js", "css", "json", "tgz", "patch", "service",
];

/// Variables that nearly every environment has, and that a project's own settings seldom do.
const SYSTEM_VARIABLES: [&str; 16] = [
    "PATH",
    "Path",
    "HOME",
    "USER",
    "LOGNAME",
    "SHELL",
    "PWD",
    "OLDPWD",
    "SHLVL",
    "LANG",
    "TERM",
    "TMPDIR",
    "HOSTNAME",
    "USERPROFILE",
    "USERNAME",
    "_",
];
/// So many of them make a dump, or one fewer among `MIN_VARIABLES` in all.
const MIN_SYSTEM_VARIABLES: usize = 3;
const MIN_VARIABLES: usize = 4;

/// The base64 of the image that `text` is. `has_image_type` says that a field beside it gives it such a media type.
pub fn image(text: &str, has_image_type: bool) -> Option<&str> {
    if let Some(url) = text.strip_prefix("data:image/") {
        return Some(url.split_once(',').map_or(url, |(_media_type, data)| data));
    }
    let has_opening = IMAGE_OPENINGS.iter().any(|start| text.starts_with(start));
    let is_base64 = |byte: u8| byte.is_ascii_alphanumeric() || b"+/=\r\n".contains(&byte);
    let is_image = has_image_type || has_opening && text.len() >= MIN_IMAGE_LENGTH;
    (is_image && !text.is_empty() && text.bytes().all(is_base64)).then_some(text)
}

/// In lower case.
pub fn email_addresses(text: &str) -> Vec<String> {
    static ADDRESS: LazyLock<Regex> = LazyLock::new(|| {
        let escape = r"(?:\\[nrt])?";
        let account = r"[A-Za-z0-9_][A-Za-z0-9._%+-]*";
        let domain = r"(?:[A-Za-z0-9-]+\.)+([A-Za-z]{2,})";
        Regex::new(&format!(r"{escape}(({account})@({domain}))(?-u:\b)"))
            .expect("the pattern is valid")
    });
    let mut addresses = Vec::new();
    if !text.contains('@') {
        return addresses;
    }
    for captures in ADDRESS.captures_iter(text) {
        let (_, [address, account, domain, ending]) = captures.extract();
        let span = captures.get_match().range();
        let first_label = domain.split('.').next().unwrap_or(domain);
        let is_version = first_label.bytes().all(|byte| byte.is_ascii_digit())
            && domain.matches('.').count() > 1;
        if !is_version
            && !is_login(&text[..span.start], &text[span.end..])
            && !SERVICE_ACCOUNTS.contains(&account)
            && !FILE_EXTENSIONS.contains(&ending)
        {
            addresses.push(address.to_ascii_lowercase());
        }
    }
    addresses
}

/// Whether what stands between the two is a user or a password and its host, as in a URL or an `scp` command.
fn is_login(before: &str, after: &str) -> bool {
    let is_credential = |c: char| c.is_ascii_alphanumeric() || ":._%+-!$*~".contains(c);
    let in_url = before.trim_end_matches(is_credential).ends_with("//");
    in_url || before.ends_with("ssh ") || after.starts_with(":/") || after.starts_with(":~")
}

/// A path in someone's home directory.
pub struct HomePath<'a> {
    pub home: &'a str,
    pub path: &'a str,
}

pub struct HomePaths(Regex);

impl HomePaths {
    /// `own_home` is found too, wherever it is.
    pub fn new(own_home: Option<&str>) -> anyhow::Result<Self> {
        let user = r"[\w][\w.-]*";
        let mut homes = format!(
            r"(?:/var)?/home/{user}|(?:/mnt/[a-z])?/Users/{user}|[A-Za-z]:(?:\\+|/)Users[\\/]+{user}"
        );
        if let Some(home) = own_home
            .map(|home| home.trim_end_matches('/'))
            .filter(|home| !home.is_empty())
        {
            homes = format!(r"{}\b|{homes}", regex::escape(home));
        }
        Ok(Self(Regex::new(&format!(
            r"({homes})(?:(?:/|\\\\?)[\w.@+-]+)*"
        ))?))
    }

    pub fn find<'a>(&self, text: &'a str) -> Vec<HomePath<'a>> {
        let mut paths = Vec::new();
        for captures in self.0.captures_iter(text) {
            let (path, [home]) = captures.extract();
            let before = &text[..captures.get_match().start()];
            // It is the end of a URL or of another path, unless it follows an escaped newline.
            let is_inside = before.ends_with(|c: char| c.is_alphanumeric() || "._~@".contains(c));
            if !is_inside || before.ends_with("\\n") {
                paths.push(HomePath {
                    home: home.trim_end_matches('.'),
                    path: path.trim_end_matches('.'),
                });
            }
        }
        paths
    }
}

/// The variables in `text`, if it is what `env`, `export -p` or a program's like of them prints.
pub fn environment_dump(text: &str) -> Option<Vec<&str>> {
    let mut variables = Vec::new();
    let mut system_variables = Vec::new();
    for line in text.lines() {
        let mut variable = line.trim();
        for prefix in ["Output: ", "<bash-stdout>", "declare -x ", "export "] {
            variable = variable.strip_prefix(prefix).unwrap_or(variable);
        }
        let Some((name, value)) = variable.split_once(['=', ':']) else {
            continue;
        };
        let name = name.trim_matches(['"', '\'']);
        let is_name = !name.is_empty()
            && name
                .bytes()
                .all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
        let is_system = SYSTEM_VARIABLES.contains(&name);
        // A script that sets these variables builds them from others.
        if is_system && !value.contains('$') && !system_variables.contains(&name) {
            system_variables.push(name);
        }
        if is_name && (is_system || !name.contains(char::is_lowercase)) {
            variables.push(variable);
        }
    }
    let needed = MIN_SYSTEM_VARIABLES - usize::from(variables.len() >= MIN_VARIABLES);
    (system_variables.len() >= needed).then_some(variables)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_addresses_of_people_count() {
        let text = r"Ann <Ann.Lee+x@mail.acme.org>, mailto:bo@163.com. a\ncy@acme.io +di@acme.io git@github.com:a/b
            db://app:walrus@db.acme.io/x icon@2x.png react@18.2.0-rc.next scp me@host.io:/tmp @types/node";
        let expected = [
            "ann.lee+x@mail.acme.org",
            "bo@163.com",
            "cy@acme.io",
            "di@acme.io",
        ];
        assert_eq!(email_addresses(text), expected);
    }

    #[test]
    fn home_paths_are_found_on_each_system_but_not_inside_urls() {
        let text = r"/home/ann/a.txt. file:///Users/bo C:\Users\cy\x /srv/di/y /srv/dim https://a.io/home/x /root/task";
        let homes = HomePaths::new(Some("/srv/di")).unwrap();
        let found: Vec<_> = homes
            .find(text)
            .iter()
            .map(|found| [found.home, found.path])
            .collect();
        let expected = [
            ["/home/ann", "/home/ann/a.txt"],
            ["/Users/bo", "/Users/bo"],
            [r"C:\Users\cy", r"C:\Users\cy\x"],
            ["/srv/di", "/srv/di/y"],
        ];
        assert_eq!(found, expected);
    }

    #[test]
    fn a_dump_is_told_from_a_script_and_from_settings() {
        for (text, is_dump) in [
            ("PATH=/bin\nHOME=/h\nUSER=u", true),
            (
                "declare -x A=\"1\"\ndeclare -x B=\"1\"\ndeclare -x HOME=\"/h\"\ndeclare -x PWD=\"/\"",
                true,
            ),
            (
                "{\n  SHELL: '/bin/sh',\n  \"PWD\": \"/\",\n  TERM: 'dumb'\n}",
                true,
            ),
            ("export PATH=$HOME/bin:$PATH\nexport HOME=$1\nLANG=C", false),
            ("A=1\nB=2\nC=3\nD=4\nUSER=app", false),
        ] {
            assert_eq!(environment_dump(text).is_some(), is_dump, "{text}");
        }
    }
}
