//! `docs/commands.md` is made from the programs' own help.

use std::fmt::Write;

use testkit::manual::repository;

const START: &str = "# Commands

<!-- Made from the programs' help. See CONTRIBUTING.md. -->

Data goes to stdout, and progress and hints to stderr. The exit status is 0, 1 for a failure, or 2 for bad usage; a command
that runs another passes its status on. `+REQUEST` as the first argument selects a toolkit for one command. See also
[requests](projects.md#requests) and [the shapes of JSON](formats.md#json).

| Command or option | Does |
|---|---|
";

fn describe(command: &clap::Command, parent: &str, page: &mut String) {
    let name = format!("{parent}{}", command.get_name());
    let cell = |text: Option<&clap::builder::StyledStr>| {
        text.unwrap().to_string().replace('\n', " ").replace('|', "\\|").replace('<', "&lt;")
    };
    let shown = || {
        command.get_arguments().filter(|it| {
            !it.is_hide_set() && !["help", "version", "json"].contains(&it.get_id().as_str())
        })
    };
    if !command.has_subcommands() {
        let positionals = shown().filter(|it| it.is_positional()).map(|it| {
            format!("{} {it}", if it.is_last_set() { " --" } else { "" }).replace(['<', '>'], "")
        });
        let json =
            command.get_arguments().find(|it| it.get_id() == "json").map(|_| " [--json]".into());
        writeln!(
            page,
            "| **`{name}{}`** | {} |",
            positionals.chain(json).collect::<String>(),
            cell(command.get_about())
        )
        .unwrap();
        for option in shown().filter(|it| !it.is_positional()) {
            writeln!(
                page,
                "| `{}` | {} |",
                format_args!(
                    "{}{}",
                    option.get_short().map(|it| format!("-{it}, ")).unwrap_or_default(),
                    option.to_string().replace(['<', '>'], "")
                ),
                cell(option.get_help())
            )
            .unwrap();
        }
    }
    for inner in command.get_subcommands().filter(|it| !it.is_hide_set() && it.get_name() != "help")
    {
        describe(inner, &format!("{name} "), page);
    }
}

#[test]
fn the_page_of_commands_is_what_the_programs_say() {
    let (mut page, path) = (START.to_owned(), repository("docs/commands.md"));
    for mut program in cudaup::cli::definitions() {
        program.build();
        describe(&program, "", &mut page);
    }
    if std::env::var_os("CUDAUP_TEST_REWRITE").is_some() {
        testkit::write(&path, &page);
    }
    assert!(
        crate::text_of(path).replace('\r', "") == page,
        "run `CUDAUP_TEST_REWRITE=1 cargo test manual`"
    );
}
