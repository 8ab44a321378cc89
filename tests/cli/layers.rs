//! The source keeps to the layout that `docs/architecture.md` describes.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use regex::Regex;

/// A path from the root of the crate, such as `["git", "refs", "read"]`.
type Item = Vec<String>;

struct Module {
    /// Everything that the file names through `use`, `crate::` or `super::`.
    imports: Vec<Item>,
    /// What each name that it offers through `pub use` stands for.
    exports: BTreeMap<String, Item>,
}

struct Crate(BTreeMap<Item, Module>);

fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

fn rust_files(directory: &Path) -> Vec<PathBuf> {
    let mut files = Vec::new();
    for entry in directory.read_dir().unwrap() {
        let path = entry.unwrap().path();
        if path.is_dir() {
            files.extend(rust_files(&path));
        } else if path.extension().is_some_and(|ending| ending == "rs") {
            files.push(path);
        }
    }
    files
}

/// `a::{b, c::{d, e}}` as `a::b`, `a::c::d` and `a::c::e`.
fn expand(tree: &str) -> Vec<String> {
    let innermost = Regex::new(r"([\w:]*)\{([^{}]*)\}").unwrap();
    let mut text = tree.to_owned();
    while let Some(group) = innermost.captures(&text) {
        let names = group[2]
            .split(',')
            .map(str::trim)
            .filter(|name| !name.is_empty());
        let paths: Vec<String> = names.map(|name| format!("{}{name}", &group[1])).collect();
        text = text.replacen(&group[0], &paths.join(","), 1);
    }
    let paths = text
        .split(',')
        .filter_map(|path| path.split_whitespace().next());
    paths
        .map(|path| path.trim_end_matches("::self").to_owned())
        .collect()
}

/// `path`, as it is written in `module`, from the root of the crate.
fn absolute(module: &Item, path: &str) -> Item {
    let mut item = module.clone();
    for segment in path.split("::") {
        match segment {
            "crate" => item.clear(),
            "super" => item.truncate(item.len() - 1),
            name => item.push(name.to_owned()),
        }
    }
    item
}

impl Module {
    fn parse(name: &Item, source: &str) -> Self {
        let without_tests = Regex::new(r"(?s)#\[cfg\([^\n]*test[^\n]*\nmod tests \{.*")
            .unwrap()
            .replace(source, "");
        let code = Regex::new(r"(?m)^\s*//.*$")
            .unwrap()
            .replace_all(&without_tests, "");
        let statement = Regex::new(r"(?m)^\s*(pub(?:\([^)]*\))? )?use ([^;]+);").unwrap();
        let body = statement.replace_all(&code, "");
        let mut module = Self {
            imports: Vec::new(),
            exports: BTreeMap::new(),
        };

        // What each first word of a path in the body stands for.
        let mut scope = BTreeMap::from([
            ("crate".to_owned(), absolute(name, "crate")),
            ("super".to_owned(), absolute(name, "super")),
        ]);
        for found in statement.captures_iter(&code) {
            for path in expand(&found[2]) {
                let item = absolute(name, &path);
                let last = item.last().unwrap().clone();
                if found.get(1).is_some() {
                    module.exports.insert(last.clone(), item.clone());
                }
                if path.starts_with("crate::") || path.starts_with("super::") {
                    module.imports.push(item.clone());
                }
                scope.insert(last, item);
            }
        }
        for found in Regex::new(r"[^\w:](\w+)::(\w+(?:::\w+)*)")
            .unwrap()
            .captures_iter(&body)
        {
            if let Some(start) = scope.get(&found[1]) {
                module.imports.push(absolute(start, &found[2]));
            }
        }
        module
    }
}

impl Crate {
    /// The library's modules, without those that only unit tests use.
    fn read() -> Self {
        let source = root().join("src");
        let mut modules = BTreeMap::new();
        for file in rust_files(&source) {
            let relative = file.strip_prefix(&source).unwrap().with_extension("");
            let mut name: Item = relative
                .iter()
                .map(|part| part.to_string_lossy().into_owned())
                .collect();
            if name
                .iter()
                .any(|part| ["lib", "main", "tests", "testing"].contains(&part.as_str()))
            {
                continue;
            }
            name.pop_if(|last| last == "mod");
            let module = Module::parse(&name, &fs::read_to_string(&file).unwrap());
            modules.insert(name, module);
        }
        Self(modules)
    }

    /// The module that defines `item`, through any number of `pub use`.
    fn home_of(&self, item: &[String]) -> Option<&Item> {
        let mut prefixes = (1..=item.len()).rev().map(|length| &item[..length]);
        let (name, module) = prefixes.find_map(|prefix| self.0.get_key_value(prefix))?;
        let rest = &item[name.len()..];
        match rest.first().and_then(|first| module.exports.get(first)) {
            Some(exported) if exported[..] != item[..=name.len()] => {
                self.home_of(&[exported, &rest[1..]].concat())
            }
            _ => Some(name),
        }
    }

    /// The other files that `name` uses.
    fn dependencies(&self, name: &Item) -> BTreeSet<&Item> {
        let homes = self.0[name]
            .imports
            .iter()
            .filter_map(|item| self.home_of(item));
        homes.filter(|home| *home != name).collect()
    }
}

/// What each folder may use, from the last column of the table on the architecture page.
fn allowed() -> BTreeMap<String, BTreeSet<String>> {
    let page = fs::read_to_string(root().join("docs/architecture.md")).unwrap();
    let row = Regex::new(r"(?m)^\| `(\w+)(?:/|\.rs)` \|[^|]*\|([^|]*)\|$").unwrap();
    let mut allowed = BTreeMap::new();
    for found in row.captures_iter(&page) {
        let names = found[2].split(',').map(|name| name.trim().to_owned());
        allowed.insert(
            found[1].to_owned(),
            names.filter(|name| !name.is_empty()).collect(),
        );
    }
    allowed
}

#[test]
fn each_folder_uses_exactly_what_the_architecture_page_allows() {
    let mut used: BTreeMap<String, BTreeSet<String>> = BTreeMap::new();
    for (name, module) in Crate::read().0 {
        let folders = module.imports.into_iter().map(|item| item[0].clone());
        let others = folders.filter(|folder| *folder != name[0]);
        used.entry(name[0].clone()).or_default().extend(others);
    }
    assert_eq!(used, allowed());
}

#[test]
fn no_files_import_each_other_in_a_circle() {
    let library = Crate::read();
    let mut remaining: BTreeMap<&Item, BTreeSet<&Item>> = BTreeMap::new();
    for name in library.0.keys() {
        remaining.insert(name, library.dependencies(name));
    }
    assert!(remaining.values().map(BTreeSet::len).sum::<usize>() > remaining.len());

    // A file that uses none of the remaining ones, or that none of them uses, is in no circle.
    loop {
        let names: BTreeSet<&Item> = remaining.keys().copied().collect();
        let in_use: BTreeSet<&Item> = remaining.values().flatten().copied().collect();
        remaining.retain(|name, uses| in_use.contains(name) && !uses.is_disjoint(&names));
        if remaining.len() == names.len() {
            break;
        }
    }
    let in_circles: Vec<String> = remaining.keys().map(|name| name.join("::")).collect();
    assert!(in_circles.is_empty(), "{in_circles:#?}");
}

#[test]
fn no_type_has_its_methods_in_another_file() {
    let inherent_impl = Regex::new(r"(?m)^impl(?:<[^{]*?>)? (\w+)(?:<[^{]*>)? \{").unwrap();
    let mut checked = 0;
    for file in rust_files(&root().join("src")) {
        let source = fs::read_to_string(&file).unwrap();
        for found in inherent_impl.captures_iter(&source) {
            if found[0].contains(" for ") {
                continue;
            }
            let name = &found[1];
            let is_defined_here = ["struct", "enum", "type"]
                .iter()
                .any(|keyword| source.contains(&format!("{keyword} {name}")));
            assert!(is_defined_here, "{} has methods of {name}", file.display());
            checked += 1;
        }
    }
    assert!(checked > 0);
}
