//! Every kind of repository, through create, list, restore and push.

use crate::support::*;

/// The whole cycle, in a repository that has `origin`.
fn cycle(p: &Project) {
    p.write("draft", "1")
        .round_trip(|p| _ = p.write("a.txt", "edited\n").remove("draft"));
    assert_eq!(p.ids("list").len(), 4);
    p.ok("revert 2");
    p.ok("push");
    assert_eq!(
        p.at("remote.git").git("rev-parse refs/checkpoints/s"),
        p.git("rev-parse refs/checkpoints/s")
    );
    p.ok("prune --keep 2");
    p.git("gc -q --prune=now");
    p.ok("doctor");
    p.at("remote.git").fsck();
}

fn cloned(options: &str) -> Project {
    let p = Project::new();
    p.write("far/away/c.txt", "c\n")
        .write("a.txt", "older\n")
        .commit()
        .write("a.txt", "a\n")
        .commit();
    p.add_remote().sh(
        "git config uploadpack.allowFilter true; git config uploadpack.allowAnySHA1InWant true",
    );
    p.git(&format!(
        "clone -q {options} {} ../clone",
        p.git("remote get-url origin")
    ));
    p.at("clone")
}

#[test]
fn sha256_split_index_and_a_separate_git_directory() {
    for (init, then) in [
        ("--object-format=sha256", "status"),
        ("", "update-index --split-index"),
        ("", "update-index --index-version 4"),
        ("--separate-git-dir ../elsewhere", "status"),
        ("--shared=group", "status"),
    ] {
        let p = Project::unborn(init).with_first_commit();
        p.git(then);
        p.add_remote();
        cycle(&p);
    }
}

#[test]
fn reftable() {
    let p = Project::outside();
    if !p.git_is_at_least(45) {
        // This git has no reftable, and says so; the one thing to check is that we do too.
        p.sh("git init -q; git config core.repositoryFormatVersion 1; git config extensions.refStorage reftable");
        p.refused("create");
        return;
    }
    let p = Project::unborn("--ref-format=reftable").with_first_commit();
    p.add_remote();
    cycle(&p);
    assert!(!p.exists(".git/refs/checkpoints"));
}

#[test]
fn shallow() {
    let p = cloned("--depth 1");
    cycle(&p);
    p.sh("git init -q --bare ../empty.git; git remote add empty ../empty.git");
    has(
        &p.refused("push empty --with-commits"),
        "this clone is shallow",
    );
}

#[test]
fn partial() {
    let p = cloned("--filter=blob:none --sparse");
    cycle(&p);
    has(
        &p.git("rev-list --objects --missing=print HEAD^{tree}"),
        "\n?",
    );
}

#[test]
fn sparse_with_and_without_a_sparse_index() {
    for index in ["--sparse-index", "--no-sparse-index"] {
        let p = cloned("");
        p.git(&format!("sparse-checkout set {index} src"));
        cycle(&p);
        assert!(p.paths_in("s").contains(&"far/away/c.txt".to_owned()) && !p.exists("far"));
        let id = p.write("far/new", "outside the cone").json("create")["id"].clone();
        assert_eq!(
            p.git("diff --name-status HEAD refs/checkpoints/s -- far"),
            "A\tfar/new"
        );
        p.git("sparse-checkout disable");
        p.ok(&format!("restore {}", id.as_str().unwrap()));
        assert_eq!(p.read("far/away/c.txt"), "c\n");
    }
}

#[test]
fn the_plain_text_of_an_encrypted_file_enters_no_object() {
    let p = Project::new();
    p.sh("for way in clean smudge; do git config filter.crypt.$way 'tr a-z n-za-m'; done");
    p.write(".gitattributes", "*.secret filter=crypt\n")
        .commit()
        .add_remote();
    cycle(p.write("x.secret", "attack at dawn"));
    p.round_trip(|p| {
        _ = p
            .write("x.secret", "attack at dusk")
            .remove(".gitattributes")
    });
    p.ok("redo");
    p.round_trip(|p| _ = p.remove("x.secret").write(".gitattributes", ""));
    p.ok("redo");
    p.git("config filter.crypt.clean false");
    assert_eq!(
        column(
            &p.write("x.secret", "attack at noon").json("create")["omitted"],
            "path"
        ),
        ["x.secret"]
    );
    assert!(p.stores("nggnpx") && !p.stores("attack"));
}

#[test]
fn another_users_repository_is_refused_as_git_refuses_it() {
    let p = Project::new();
    if !p.is_root() {
        // Only root can give a directory away, so git is asked to pretend, and must stop what it runs for us.
        p.add_remote();
        p.ok("create");
        p.env("GIT_TEST_ASSUME_DIFFERENT_OWNER", "1")
            .refused("push");
        return;
    }
    p.sh("chown -R 65534 .");
    has(&p.refused("create"), "dubious ownership");
    p.at("").git(&format!(
        "config --global safe.directory {}",
        p.dir.display()
    ));
    p.ok("create");
}

#[test]
fn unreadable_and_read_only_paths_lose_nothing() {
    let p = Project::new().unprivileged();
    p.write("locked", "1").write("closed/x", "1").ok("create");
    p.write("locked", "2").chmod("locked", 0).chmod("closed", 0);
    assert_eq!(
        column(&p.json("create")["omitted"], "path"),
        ["closed", "locked"]
    );
    has(&p.refused("restore 1"), "nothing was changed");
    p.chmod("closed", 0o755).ok("restore 1");
    p.ok("undo");
    assert_eq!(p.chmod("locked", 0o644).read("locked"), "2");

    let before = p
        .write("a.txt", "2")
        .write("src/b.txt", "2")
        .chmod("src", 0o555)
        .files();
    has(&p.refused("restore 1"), "is not writable");
    p.chmod("src", 0o755).sh("chmod -R a-w .git");
    has(&p.refused("restore 1"), "hint: check the permissions");
    assert_eq!((p.files(), p.ids("list").len()), (before, 5));
    p.sh("chmod -R u+w .git");
}
