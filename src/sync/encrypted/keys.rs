//! The user's keys, and those whom a push is encrypted to. All cryptography is that of the `age` crate.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{BufRead, Read, Write};
use std::path::{Path, PathBuf};

use age::secrecy::ExposeSecret;
use age::stream::{StreamReader, StreamWriter};
use age::{DecryptError, Decryptor, Encryptor, IdentityFile, pq, x25519};
use anyhow::{Context, Result, bail};

use crate::git::Repo;
use crate::model::{Error, ErrorKind, encoding};
use crate::platform::{self, disk};
use crate::settings;

const MAX_KEY_FILE_SIZE: u64 = 1 << 20;

/// Where `enable --encrypt` puts the key that it makes.
pub fn default_key_file() -> Option<PathBuf> {
    Some(
        platform::config_home()?
            .join("git-checkpoint")
            .join("identity.txt"),
    )
}

/// The next step for someone who lacks the key of a session.
pub fn how_to_add_a_key() -> String {
    let mut own = "name the file of your other key with checkpoint.identity".to_owned();
    // A key that is there already may have sessions of its own.
    if let Some(path) = default_key_file().filter(|path| !path.exists()) {
        own = format!(
            "copy your key from your other machine to {}",
            path.display()
        );
    }
    format!("{own}, or ask the session's owner to add you to checkpoint.recipient")
}

/// Makes a key in the default file, which must not exist.
pub fn generate() -> Result<()> {
    let Some(path) = default_key_file() else {
        let error = Error::new(ErrorKind::NotFound, "cannot find the home directory");
        bail!(error.hint("make a key with age-keygen, and name its file with checkpoint.identity"));
    };
    // A post-quantum key would add 3 KB to every push, and the age program of many systems cannot read one.
    #[expect(deprecated)]
    let identity = x25519::Identity::generate();
    let text = format!(
        "# The key of git checkpoint. Keep it secret, and back it up.\n# public key: {}\n{}\n",
        identity.to_public(),
        identity.to_string().expose_secret()
    );
    disk::make_private_directory(path.parent().unwrap_or(&path))?;
    let temporary = disk::sibling(&path);
    disk::create(&temporary, disk::PRIVATE, text.as_bytes())?;
    disk::flush(&temporary)?;
    // Unlike a rename, a link never replaces a key that another process has just made.
    let linked = disk::hard_link(&temporary, &path);
    disk::remove(&temporary)?;
    linked?;
    disk::flush_parents([&path])
}

/// The user's secret keys. There may be none.
#[derive(Default)]
pub struct Keys {
    identities: Vec<Box<dyn age::Identity + Send + Sync>>,
    /// The public half of each, in the order of the files.
    pub recipients: Vec<String>,
    pub files: Vec<PathBuf>,
}

impl Keys {
    /// Those in the default file, and in the files that `checkpoint.identity` names.
    pub fn load(repo: &Repo) -> Result<Self> {
        let mut files = Vec::new();
        files.extend(default_key_file().filter(|path| path.symlink_metadata().is_ok()));
        for named in settings::IDENTITY.get(repo)? {
            files.push(repo.root().join(named));
        }
        let mut keys = Self::default();
        for path in files {
            if let Err(cause) = keys.add_file(&path) {
                let message = format!("cannot use the key file '{}': {cause:#}", path.display());
                bail!(Error::new(ErrorKind::Config, message).hint(
                    "it must be as age-keygen writes it, with no passphrase; put your backup there, or correct checkpoint.identity"
                ));
            }
        }
        Ok(keys)
    }

    fn add_file(&mut self, path: &Path) -> Result<()> {
        let mut bytes = Vec::new();
        File::open(path)?
            .take(MAX_KEY_FILE_SIZE)
            .read_to_end(&mut bytes)?;
        let file = IdentityFile::from_buffer(&*encoding::decode(&bytes))?;
        let mut recipients = Vec::new();
        let listed = file.write_recipients_file(&mut recipients);
        listed.ok().context("it has no key")?;
        for recipient in recipients.lines() {
            self.recipients.push(recipient?);
        }
        self.identities.extend(file.into_identities()?);
        self.files.push(path.to_owned());
        Ok(())
    }

    pub fn is_empty(&self) -> bool {
        self.identities.is_empty()
    }

    /// `None` if it was not encrypted to any of these keys. Reading fails wherever the ciphertext was changed or cut.
    pub fn decrypt<R: BufRead>(&self, ciphertext: R) -> Result<Option<StreamReader<R>>> {
        let identities = self
            .identities
            .iter()
            .map(|each| &**each as &dyn age::Identity);
        match Decryptor::new_buffered(ciphertext)?.decrypt(identities) {
            Ok(plaintext) => Ok(Some(plaintext)),
            Err(DecryptError::NoMatchingKeys) => Ok(None),
            Err(error) => Err(error.into()),
        }
    }
}

/// Everyone who can read what is pushed.
pub struct Recipients {
    keys: Vec<Box<dyn age::Recipient>>,
    pub names: BTreeSet<String>,
}

impl Recipients {
    /// The user, and those whom `checkpoint.recipient` names.
    pub fn load(repo: &Repo, own: &Keys) -> Result<Self> {
        if own.is_empty() {
            let message = "encryption is on, and you have no key";
            bail!(
                Error::new(ErrorKind::Config, message)
                    .hint(format!(
                        "copy your key from your other machine to {}",
                        default_key_file().unwrap_or_default().display()
                    ))
                    .hint("'git checkpoint enable --encrypt' makes a new one")
            );
        }
        let mut recipients = Self {
            keys: Vec::new(),
            names: BTreeSet::new(),
        };
        for name in own.recipients.iter().chain(&settings::RECIPIENT.get(repo)?) {
            recipients.add(name.trim())?;
        }
        // Age refuses some mixtures of keys, and that is better heard before a push.
        recipients.encryptor()?;
        Ok(recipients)
    }

    fn add(&mut self, text: &str) -> Result<()> {
        #[expect(deprecated)]
        let classic = text.parse::<x25519::Recipient>();
        let key: Box<dyn age::Recipient> = if let Ok(key) = classic {
            Box::new(key)
        } else if let Ok(key) = text.parse::<pq::Recipient>() {
            Box::new(key)
        } else {
            // The value is not repeated, since it may be a secret key that was put there by mistake.
            let message = "a value of checkpoint.recipient is not an age recipient";
            bail!(Error::new(ErrorKind::Config, message).hint(
                "each must be the 'age1...' that 'enable --encrypt' prints; 'git config --show-origin --get-all checkpoint.recipient' lists them"
            ));
        };
        if self.names.insert(text.to_ascii_lowercase()) {
            self.keys.push(key);
        }
        Ok(())
    }

    fn encryptor(&self) -> Result<Encryptor> {
        Encryptor::with_recipients(self.keys.iter().map(|key| &**key)).map_err(|cause| {
            let message = format!("cannot encrypt to these recipients together: {cause}");
            let hint = "post-quantum keys (age1pq1...) cannot be mixed with others; check checkpoint.recipient and checkpoint.identity";
            Error::new(ErrorKind::Config, message).hint(hint).into()
        })
    }

    /// The ciphertext is complete only once the result's `finish` has been called.
    pub fn encrypt<W: Write>(&self, out: W) -> Result<StreamWriter<W>> {
        let writer = self.encryptor()?.wrap_output(out);
        writer.context("cannot write the ciphertext")
    }
}
