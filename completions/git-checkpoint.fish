# Completion for `git checkpoint`. Fish's completion for git passes the words on to this.
complete --command git-checkpoint --no-files --keep-order \
    --arguments '(git checkpoint complete -- (commandline --current-process --tokenize --cut-at-cursor)[2..] "$(commandline --current-token)" 2>/dev/null)'
